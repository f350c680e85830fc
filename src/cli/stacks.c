/* idr-torch stacks: finds the job, and runs this program on its nodes beside the step. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/stacks_report.h"
#include "util/limits.h"
#include "util/process.h"
#include "util/text.h"

#define SQUEUE_MS 30000
#define SRUN_MS 120000
#define OUTPUT_MAX (KIB * KIB * KIB)

/* `line` is one component or array element of the job: "ID NAME NODE_COUNT". */
static int ask_nodes(struct buf *output, char *line, const char *step, struct error *err)
{
    const char *id = strsep(&line, " ");
    char *component = strsep(&line, " ");
    const char *leader = strsep(&component, "+");
    char group[32];

    if (!line || !text_made_of(id, TEXT_DIGITS) || !text_made_of(line, TEXT_DIGITS))
        return 0;
    /* srun reaches a heterogeneous component only through its leader. */
    snprintf(group, sizeof group, component ? "--het-group=%.8s" : "--overlap", component);
    const char *command[] = {"srun",
                             "--jobid",
                             component ? leader : id,
                             group,
                             "--overlap",
                             "--quiet",
                             "-N",
                             line,
                             "-n",
                             line,
                             "--ntasks-per-node=1",
                             "--cpus-per-task=1",
                             "--mem=0",
                             "--gres=none",
                             "--mpi=none",
                             "--chdir=/",
                             "--job-name=idr-torch-stacks",
                             cli_own_path(),
                             "stacks",
                             "--on-node",
                             id,
                             step,
                             NULL};
    if (process_run(output, OUTPUT_MAX, command, environ, SRUN_MS) == EXIT_SUCCESS)
        return 0;
    const char *complaint = strstr(buf_text(output), "error: ");
    return error_set(err, "srun --overlap failed in job %s (%.*s); see that %.200s is on its nodes",
                     id, complaint ? (int)strcspn(complaint, "\n") : 0, complaint ? complaint : "",
                     cli_own_path());
}

static int show(char *name, struct stacks_format format, struct error *err)
{
    char *step = name;
    const char *job = strsep(&step, ".");
    struct buf jobs = {0};
    struct buf output = {0};
    int rc = 0;

    cli_leave_job();
    unsetenv("SQUEUE_STATES");
    if (process_run(
            &jobs, KIB * KIB,
            (const char *[]){"squeue", "--me", "-h", "-t", "R", "-o", "%A %i %D", "-j", job, NULL},
            environ, SQUEUE_MS) != EXIT_SUCCESS ||
        !jobs.len)
        rc = error_set(err, "'%.40s' is not a running job of yours; see squeue --me", job);
    for (char *rest = jobs.data; rc == 0 && rest;)
        rc = ask_nodes(&output, strsep(&rest, "\n"), step ? step : "", err);
    if (rc == 0 && !stacks_report(output.data, job, format))
        rc = error_set(err, "job %.40s runs no step%s%.20s; see squeue --steps", job,
                       step ? " " : "", step ? step : "");
    buf_free(&jobs);
    buf_free(&output);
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
    enum { ALL = 1, JSON, ON_NODE };
    static const struct option options[] = {{"all", no_argument, NULL, ALL},
                                            {"json", no_argument, NULL, JSON},
                                            {"on-node", required_argument, NULL, ON_NODE},
                                            {0}};
    struct stacks_format format = {0};
    struct error err;

    for (int id; (id = cli_next_option(argc, argv, options)) > 0;) {
        if (id == '?')
            return EXIT_USAGE;
        if (id == ON_NODE)
            return stacks_on_node(optarg, argv[argc - 1]);
        format.all |= id == ALL;
        format.json |= id == JSON;
    }
    if (optind + 1 != argc || !is_step_name(argv[optind])) {
        error_format(&err, "'%.40s' is not one job or step; write idr-torch stacks JOB or JOB.STEP",
                     optind < argc ? argv[argc - 1] : "");
        return cli_fail(EXIT_USAGE, &err);
    }
    return show(argv[optind], format, &err) < 0 ? cli_fail(EXIT_FAILURE, &err) : EXIT_SUCCESS;
}
