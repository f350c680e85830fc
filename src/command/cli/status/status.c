/* idr-torch status: how the user's jobs are doing just now. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/status/job_state.h"
#include "util/limits.h"
#include "util/log.h"
#include "util/text.h"

/* So many jobs are asked at the same time, and fit on a screen. */
#define JOBS_AT_ONCE 6U
#define JOB_MS 300000

/* The child prints the job's part of the output, or else its error. */
static void start_job(struct subprocess *child, const struct listed_job *job,
                      const struct status_request *request, bool as_json)
{
    struct buf lines = {0};
    struct error err;
    pid_t pid = subprocess_fork(child);

    if (pid < 0)
        exit(cli_fail(EXIT_FAILURE,
                      &(struct error){"cannot start a process; raise 'ulimit -u -n'"}));
    if (pid > 0)
        return;
    cJSON *json = as_json ? cJSON_CreateObject() : NULL;
    if (job_state_write(&lines, json, job, request, &err) < 0) {
        dprintf(STDOUT_FILENO, "%s", err.text);
        _exit(EXIT_FAILURE);
    }
    if (as_json) {
        buf_truncate(&lines, 0);
        json_write(&lines, json);
    }
    dprintf(STDOUT_FILENO, "%s", buf_text(&lines));
    _exit(EXIT_SUCCESS);
}

/* Returns how many of them could be shown. */
static size_t print_jobs(const struct listed_job *jobs, size_t count,
                         const struct status_request *request, bool as_json)
{
    struct subprocess children[JOBS_AT_ONCE];
    size_t shown = 0;

    for (size_t i = 0; i < count; i++) {
        struct buf output = {0};
        for (size_t k = 0; i % JOBS_AT_ONCE == 0 && k < JOBS_AT_ONCE && i + k < count; k++)
            start_job(&children[k], &jobs[i + k], request, as_json);
        if (subprocess_finish(&children[i % JOBS_AT_ONCE], &output, SIZE_MAX, JOB_MS) !=
            EXIT_SUCCESS)
            log_line(LOG_ERROR, "%s",
                     output.len ? output.data : "a job gave no answer in five minutes");
        else if (as_json)
            json_print_element(cJSON_Parse(buf_text(&output)), shown++);
        else
            shown += fputs(buf_text(&output), stdout) >= 0;
        fflush(stdout);
        buf_free(&output);
    }
    return shown;
}

static int running_first(const void *a, const void *b)
{
    const struct listed_job *left = a;
    const struct listed_job *right = b;
    int order = (strcmp(right->state, "RUNNING") == 0) - (strcmp(left->state, "RUNNING") == 0);

    if (order)
        return order;
    return strverscmp(left->name, right->name);
}

static struct listed_job *read_jobs(size_t *count, char *rest)
{
    struct listed_job *jobs = NULL;
    struct listed_job job;
    uint32_t last_id = 0;

    while (inquiry_next_job(&rest, &job, &last_id)) {
        struct listed_job *grown = array_grow(jobs, *count, sizeof *jobs);
        if (!grown)
            break;
        jobs = grown;
        jobs[(*count)++] = job;
    }
    if (jobs)
        qsort(jobs, *count, sizeof *jobs, running_first);
    return jobs;
}

static int show(struct step_name name, bool as_json, struct error *err)
{
    char cluster[HOST_SIZE];
    struct status_request request = {.cluster = cluster, .step = name.step};
    struct buf config = {0};
    struct buf lines = {0};
    size_t count = 0;

    if (!jobs_list_own(&lines, name.job))
        return error_set(err,
                         "squeue gives no answer; see that it is in PATH, and that slurmctld runs");
    struct listed_job *jobs = read_jobs(&count, lines.data);
    if (name.job && !count)
        return error_set(
            err,
            "'%.40s' is no job of yours that runs or waits; see squeue --me, or idr-torch history",
            name.job);
    slurm_ask_config(&config, SLURM_ANSWER_MS);
    parser_get_setting(cluster, sizeof cluster, buf_text(&config), "ClusterName");
    request.config = buf_text(&config);
    request.is_brief = count > 1;
    size_t asked = as_json || count < JOBS_AT_ONCE ? count : JOBS_AT_ONCE;
    size_t shown = print_jobs(jobs, asked, &request, as_json);
    if (as_json)
        json_end_array(shown);
    else if (!count)
        puts("you have no job that runs or waits");
    else if (count > asked)
        printf("and %zu more job%s; name one, or use --json\n", count - asked,
               text_plural(count - asked));
    free(jobs);
    buf_free(&config);
    buf_free(&lines);
    return shown < asked;
}

int command_status(int argc, char **argv)
{
    enum { JSON = 1 };
    static const struct option options[] = {{"json", no_argument, NULL, JSON}, {0}};
    struct step_name name = {.step = ""};
    bool as_json = false;
    struct error err;

    for (int id; (id = cli_next_option(argc, argv, options)) > 0; as_json = true)
        if (id == '?')
            return EXIT_USAGE;
    if (optind + 1 < argc ||
        (optind < argc && !inquiry_read_name(&name, text_trim(argv[optind])))) {
        error_format(&err, "'%.40s' is not one job or step; write idr-torch status JOB or JOB.STEP",
                     argv[argc - 1]);
        return cli_fail(EXIT_USAGE, &err);
    }
    int code = show(name, as_json, &err);
    if (code < 0)
        return cli_fail(EXIT_FAILURE, &err);
    return code;
}
