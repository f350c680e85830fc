/* idr-torch stacks: where the ranks of a running step are, now or over some seconds. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/quote.h"
#include "cli/stacks/ask.h"
#include "cli/stacks/on_node.h"
#include "cli/stacks/slow_report.h"
#include "job/fold.h"
#include "util/log.h"
#include "util/text.h"
#include "watch/verdict/words.h"

#define SECONDS_MAX 3600U
#define CLEAR_LINE "\r\033[K"

/* Returns the process that keeps the line up to date, or -1 if there is no terminal. */
static pid_t start_progress_line(uint32_t seconds)
{
    pid_t child = isatty(STDERR_FILENO) ? fork() : -1;

    if (child != 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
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
    struct buf silent = {0};
    bool has_shown = !format.seconds;

    node_set_write(&silent, &inquiry->silent, 0);
    for (size_t first = 0, end = 0; first < answers->count; first = end) {
        uint32_t step = answers->items[first].step;
        while (end < answers->count && answers->items[end].step == step)
            end++;
        if (format.json)
            printf("%s\n  {\"step\": \"%s.%u\", ", first ? "," : "[", inquiry->job, step);
        else if (first || end < answers->count)
            printf("step %s.%u:\n", inquiry->job, step);
        if (format.seconds)
            has_shown |= slow_report_print(answers->items + first, end - first, format);
        else
            snapshot_print(answers->items + first, end - first, format, !silent.len);
        if (format.json && silent.len) {
            fputs(", \"silent_nodes\": ", stdout);
            quote_for_json(silent.data);
        }
        if (format.json)
            printf("}%s", end < answers->count ? "" : "\n]\n");
    }
    fflush(stdout);
    buf_free(&silent);
    return has_shown;
}

static void name_silent_nodes(const struct node_set *silent)
{
    struct buf names = {0};

    node_set_write(&names, silent, FOLD_BYTES);
    if (silent->count)
        log_line(LOG_ERROR, "%s give%s no answer, and may be down or cut off; see sinfo",
                 buf_text(&names), silent->count > 1 ? "" : "s");
    buf_free(&names);
}

/* One look comes first in any case. It finds the dead nodes before anybody waits for samples. */
static int ask(struct inquiry *inquiry, uint32_t seconds, struct error *err)
{
    if (inquiry_ask(inquiry, 0, err) < 0)
        return -1;
    if (seconds && inquiry->answers.place_flags & PLACE_FROM_STACK) {
        pid_t progress = start_progress_line(seconds);
        int rc = inquiry_ask(inquiry, seconds, err);
        end_progress_line(progress);
        if (rc < 0)
            return -1;
    }
    if (inquiry->answers.count)
        return 0;
    name_silent_nodes(&inquiry->silent);
    const char *where = inquiry->silent.count ? " on the other nodes" : "";
    if (*inquiry->step)
        return error_set(err, "job %.40s runs no step %.20s%s; see squeue --steps", inquiry->job,
                         inquiry->step, where);
    return error_set(err, "job %.40s runs no step%s; see squeue --steps", inquiry->job, where);
}

static int show(char *name, struct stacks_format format, struct error *err)
{
    struct inquiry inquiry = {.job = strsep(&name, ".")};

    inquiry.step = text_or_empty(name);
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
    inquiry_free(&inquiry);
    return rc;
}

static bool is_step_name(const char *name)
{
    size_t job = strspn(name, TEXT_DIGITS "_+");

    return strspn(name, TEXT_DIGITS) &&
           (!name[job] || (name[job] == '.' && text_made_of(name + job + 1, TEXT_DIGITS)));
}

int command_stacks(int argc, char **argv)
{
    enum { ALL = 1, JSON, FOR, ON_NODE };
    static const struct option options[] = {{"all", no_argument, NULL, ALL},
                                            {"json", no_argument, NULL, JSON},
                                            {"for", required_argument, NULL, FOR},
                                            {"on-node", required_argument, NULL, ON_NODE},
                                            {0}};
    struct stacks_format format = {0};
    struct error err;

    for (int id; (id = cli_next_option(argc, argv, options)) > 0;) {
        if (id == '?')
            return EXIT_USAGE;
        if (id == ON_NODE && argc == optind + 2 &&
            text_to_u32(argv[optind], 0, SECONDS_MAX, &format.seconds))
            return stacks_on_node(optarg, argv[optind + 1], format.seconds);
        if (id == FOR && !text_to_u32(optarg, 1, SECONDS_MAX, &format.seconds)) {
            error_format(&err, "'--for %.40s' is not valid; give whole seconds from 1 to %u",
                         optarg, SECONDS_MAX);
            return cli_fail(EXIT_USAGE, &err);
        }
        format.all |= id == ALL;
        format.json |= id == JSON;
    }
    if (optind + 1 != argc || !is_step_name(argv[optind])) {
        error_format(&err, "'%.40s' is not one job or step; write idr-torch stacks JOB or JOB.STEP",
                     optind < argc ? argv[argc - 1] : "");
        return cli_fail(EXIT_USAGE, &err);
    }
    if (show(argv[optind], format, &err) < 0)
        return cli_fail(EXIT_FAILURE, &err);
    return EXIT_SUCCESS;
}
