/* idr-torch stop and idr-torch restart. */
#include "run/order.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/inquiry.h"
#include "util/env.h"
#include "util/log.h"
#include "util/text.h"

#define ORDER_MS 60000

void order_answer_on_node(char **words)
{
    const struct users_order order = {strcmp(words[0], "stop") == 0 ? ORDER_STOP : ORDER_RESTART,
                                      strcmp(words[1], "now") == 0,
                                      (uint32_t)text_number_after(words[2], "")};
    struct buf answers = {0};

    order_send(&answers, (uint32_t)text_number_after(env_get_or(environ, "SLURM_JOB_ID", ""), ""),
               &order);
    for (char *rest = answers.data; rest && *rest;)
        side_step_say("run", "%s", strsep(&rest, "\n"));
    buf_free(&answers);
}

/* A batch job's runs are where its script is, which only a step of ours can reach. */
static int send_to_script_host(struct buf *answers, uint32_t job_id,
                               const struct users_order *order, struct error *err)
{
    struct job job = {.id = job_id};
    struct node_set host = {0};
    struct node_set silent = {0};
    struct buf output = {0};
    struct node_line line;
    char step[16];

    if (!job_ask(&job) || !job.count)
        return error_set(err, "squeue gives no answer about job %u; see that slurmctld runs",
                         job_id);
    snprintf(step, sizeof step, "%u", order->step);
    node_set_add_list(&host, job.parts->fields[FIELD_BATCH_HOST]);
    int rc = inquiry_ask(
        &output, &silent, &host, &job,
        (struct side_step){.words = {"order", order->order == ORDER_STOP ? "stop" : "restart",
                                     order->skips_save ? "now" : "save", step},
                           .milliseconds = ORDER_MS},
        err);
    if (rc == 0 && silent.count)
        rc = error_set(
            err,
            "%.64s, which runs the script of job %s, gives no answer; see sinfo, or use scancel",
            silent.names[0], job.name);
    for (char *rest = output.data; side_step_next(&rest, &line);)
        if (strcmp(line.word, "run") == 0)
            buf_printf(answers, "%s\n", line.text);
    buf_free(&output);
    node_set_free(&silent);
    job_free(&job);
    return rc;
}

/* A plain step beside a run is not worth a line. Returns whether every run has agreed. */
static bool print_answers(struct buf *answers)
{
    bool has_run = false;
    bool all_agree = true;

    for (const char *at = buf_text(answers); *at; at += strcspn(at, "\n") + 1)
        has_run |= *at != ANSWER_NO_RUN;
    for (char *rest = answers->data; rest && *rest;) {
        const char *line = strsep(&rest, "\n");
        if (*line == ANSWER_YES)
            puts(line + 1);
        else if (*line == ANSWER_NO || !has_run)
            log_line(LOG_ERROR, "%s", line + 1);
        all_agree &= *line != ANSWER_NO;
    }
    return has_run && all_agree;
}

static bool order_job(const struct listed_job *job, const struct users_order *order)
{
    struct buf answers = {0};
    struct error err;
    int rc = 0;

    if (strcmp(job->state, "RUNNING") != 0)
        rc = error_set(&err, "job %.40s is %.20s, so it has no run to ask; use scancel", job->name,
                       job->state);
    else
        order_send(&answers, job->id, order);
    if (rc == 0 && !answers.len)
        rc = send_to_script_host(&answers, job->id, order, &err);
    if (rc == 0 && !answers.len && order->step != NO_STEP)
        rc = error_set(
            &err,
            "%.40s.%u is not the present step of a run; see idr-torch status %.40s, or use scancel",
            job->name, order->step, job->name);
    else if (rc == 0 && !answers.len)
        rc = error_set(&err,
                       "job %.40s has no run just now, which is an srun with restarts=, continue= "
                       "or checkpoint=; use scancel, or after salloc ask on its host",
                       job->name);
    if (rc < 0)
        log_line(LOG_ERROR, "%s", err.text);
    bool is_done = rc == 0 && print_answers(&answers);
    buf_free(&answers);
    return is_done;
}

int command_order(int argc, char **argv)
{
    enum { NOW = 1 };
    static const struct option options[] = {{"now", no_argument, NULL, NOW}, {0}};
    struct users_order order = {strcmp(argv[0], "stop") == 0 ? ORDER_STOP : ORDER_RESTART, false,
                                NO_STEP};
    struct step_name name;
    struct listed_job job;
    struct buf lines = {0};
    struct error err;
    uint32_t last_id = 0;
    int code = -1;

    for (int id; (id = cli_next_option(argc, argv, options)) > 0; order.skips_save = true)
        if (id == '?')
            return EXIT_USAGE;
    if (optind + 1 != argc || !inquiry_read_name(&name, text_trim(argv[optind])) ||
        (*name.step && !text_to_u32(name.step, 0, NO_STEP - 1, &order.step))) {
        error_format(&err,
                     "'%.40s' is not one job or step; write idr-torch %s [--now] JOB or JOB.STEP",
                     optind < argc ? argv[argc - 1] : "", argv[0]);
        return cli_fail(EXIT_USAGE, &err);
    }
    if (!jobs_list_own(&lines, name.job))
        return cli_fail(
            EXIT_FAILURE,
            &(struct error){
                "squeue gives no answer; see that it is in PATH, and that slurmctld runs"});
    for (char *rest = lines.data; inquiry_next_job(&rest, &job, &last_id);)
        code = !order_job(&job, &order) || code > 0;
    buf_free(&lines);
    if (code >= 0)
        return code;
    error_format(&err, "'%.40s' is no job of yours that runs or waits; see squeue --me", name.job);
    return cli_fail(EXIT_FAILURE, &err);
}
