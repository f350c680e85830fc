/* idr-torch stacks: where the ranks of a running step are, now or over some seconds. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/subprocess.h"
#include "cli/cli.h"
#include "cli/stacks/on_node.h"
#include "cli/stacks/slow_report.h"
#include "util/log.h"
#include "util/text.h"
#include "watch/verdict/words.h"

#define SECONDS_MAX 3600U
#define READ_MS 90000
#define CLEAR_LINE "\r\033[K"

struct inquiry {
    struct step_name name;
    struct job job;
    struct node_set silent; /* the nodes that give no answer; they are not asked again */
    struct buf output;
    struct answers answers;
};

/* Returns the process that keeps the line up to date, or -1 if there is no terminal. */
static pid_t start_progress_line(uint32_t seconds)
{
    pid_t child = isatty(STDERR_FILENO) ? subprocess_fork_helper() : -1;

    if (child != 0)
        return child;
    for (uint32_t done = 0; done < seconds; done++) {
        fprintf(stderr, CLEAR_LINE "sampling: %u of %u s", done, seconds);
        sleep(1);
    }
    fputs(CLEAR_LINE "sampling: waiting for the last nodes", stderr);
    _exit(EXIT_SUCCESS);
}

static void end_progress_line(pid_t child)
{
    if (child < 0)
        return;
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    fputs(CLEAR_LINE, stderr);
}

/* Returns whether any step had something to show. */
static bool print_steps(const struct inquiry *inquiry, struct stacks_format format)
{
    const struct answers *answers = &inquiry->answers;
    cJSON *steps = format.json ? cJSON_CreateArray() : NULL;
    bool has_shown = !format.seconds;
    char name[64];

    for (size_t first = 0, end = 0; first < answers->count; first = end) {
        uint32_t step = answers->items[first].step;
        while (end < answers->count && answers->items[end].step == step)
            end++;
        cJSON *json = json_set_object(steps, NULL);
        snprintf(name, sizeof name, "%.40s.%u", inquiry->name.job, step);
        json_set_text(json, "step", name);
        if (!json && (first || end < answers->count))
            printf("step %s:\n", name);
        if (format.seconds)
            has_shown |= slow_report_print(json, answers->items + first, end - first, format);
        else
            snapshot_print(json, answers->items + first, end - first, format,
                           !inquiry->silent.count);
        if (inquiry->silent.count)
            json_set_nodes(json, "silent_nodes", &inquiry->silent);
    }
    if (steps)
        json_print(steps);
    fflush(stdout);
    return has_shown;
}

static void name_silent_nodes(const struct node_set *silent)
{
    struct buf line = {0};

    inquiry_name_silent(&line, silent);
    log_lines(LOG_ERROR, &line);
}

/* The number of an array stands for all its elements, and so for one only while no other runs. */
static int find_job(struct inquiry *inquiry, struct error *err)
{
    struct buf lines = {0};
    struct listed_job listed;
    uint32_t last_id = 0;
    unsigned count = 0;

    jobs_list_own(&lines, inquiry->name.job);
    for (char *rest = lines.data; inquiry_next_job(&rest, &listed, &last_id);)
        if (strcmp(listed.state, "RUNNING") == 0 && !count++)
            inquiry->job.id = listed.id;
    buf_free(&lines);
    if (count > 1)
        return error_set(
            err, "job %.40s is an array; name one of its elements, as squeue --me shows them",
            inquiry->name.job);
    if (!count || !job_ask(&inquiry->job))
        return error_set(err, "'%.40s' is not a running job of yours; see squeue --me",
                         inquiry->name.job);
    return 0;
}

/* Replaces the answers. With `seconds` the nodes sample for that long. */
static int ask_nodes(struct inquiry *inquiry, uint32_t seconds, struct error *err)
{
    struct node_set nodes = {0};
    struct node_line line;
    char duration[16];

    snprintf(duration, sizeof duration, "%u", seconds);
    job_add_nodes(&nodes, &inquiry->job);
    answers_free(&inquiry->answers);
    buf_truncate(&inquiry->output, 0);
    int rc = inquiry_ask(&inquiry->output, &inquiry->silent, &nodes, &inquiry->job,
                         (struct side_step){.words = {"stacks", inquiry->name.step, duration},
                                            .milliseconds = READ_MS + (int)seconds * 2000},
                         err);
    for (char *rest = inquiry->output.data; side_step_next(&rest, &line);)
        answers_add(&inquiry->answers, &line);
    answers_finish(&inquiry->answers);
    return rc;
}

/* One look comes first in any case. It finds the dead nodes before anybody waits for samples. */
static int ask(struct inquiry *inquiry, uint32_t seconds, struct error *err)
{
    if (find_job(inquiry, err) < 0 || ask_nodes(inquiry, 0, err) < 0)
        return -1;
    if (seconds && inquiry->answers.place_flags & PLACE_FROM_STACK) {
        pid_t progress = start_progress_line(seconds);
        int rc = ask_nodes(inquiry, seconds, err);
        end_progress_line(progress);
        if (rc < 0)
            return -1;
    }
    if (inquiry->answers.count)
        return 0;
    name_silent_nodes(&inquiry->silent);
    const char *where = inquiry->silent.count ? " on the other nodes" : "";
    if (*inquiry->name.step)
        return error_set(err, "job %.40s runs no step %.20s%s; see squeue --steps",
                         inquiry->name.job, inquiry->name.step, where);
    return error_set(err, "job %.40s runs no step%s; see squeue --steps", inquiry->name.job, where);
}

static int show(struct step_name name, struct stacks_format format, struct error *err)
{
    struct inquiry inquiry = {.name = name};
    int rc = ask(&inquiry, format.seconds, err);
    if (rc == 0) {
        bool has_shown = print_steps(&inquiry, format);
        const char *advice = words_stack_advice(inquiry.answers.place_flags);
        name_silent_nodes(&inquiry.silent);
        if (!has_shown && !(inquiry.answers.place_flags & PLACE_FORBIDDEN))
            rc = error_set(err, "no rank could be sampled; --for needs Python ranks, and py-spy in "
                                "PATH on the nodes");
        else if (!has_shown)
            rc = error_set(err, "%s", advice);
        else if (advice)
            log_line(LOG_ERROR, "%s", advice);
    }
    answers_free(&inquiry.answers);
    node_set_free(&inquiry.silent);
    buf_free(&inquiry.output);
    job_free(&inquiry.job);
    return rc;
}

int command_stacks(int argc, char **argv)
{
    enum { ALL = 1, JSON, FOR };
    static const struct option options[] = {{"all", no_argument, NULL, ALL},
                                            {"json", no_argument, NULL, JSON},
                                            {"for", required_argument, NULL, FOR},
                                            {0}};
    struct stacks_format format = {0};
    struct step_name name;
    struct error err;

    for (int id; (id = cli_next_option(argc, argv, options)) > 0;) {
        if (id == '?')
            return EXIT_USAGE;
        if (id == FOR && !text_to_u32(optarg, 1, SECONDS_MAX, &format.seconds)) {
            error_format(&err, "'--for %.40s' is not valid; give whole seconds from 1 to %u",
                         optarg, SECONDS_MAX);
            return cli_fail(EXIT_USAGE, &err);
        }
        format.all |= id == ALL;
        format.json |= id == JSON;
    }
    if (optind + 1 != argc || !inquiry_read_name(&name, argv[optind])) {
        error_format(&err, "'%.40s' is not one job or step; write idr-torch stacks JOB or JOB.STEP",
                     optind < argc ? argv[argc - 1] : "");
        return cli_fail(EXIT_USAGE, &err);
    }
    if (show(name, format, &err) < 0)
        return cli_fail(EXIT_FAILURE, &err);
    return EXIT_SUCCESS;
}
