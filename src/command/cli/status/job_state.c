#include "cli/status/job_state.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/status/step_state.h"
#include "config/report_path.h"
#include "run/checkpoint_files.h"
#include "run/journal.h"
#include "util/clock.h"
#include "util/text.h"

#define LOOK_MS 30000
#define CHECKPOINTS_MS 3000
#define STEPS_SHOWN 4U
#define ATTEMPTS_SHOWN 6U
#define BRIEF_ATTEMPTS_SHOWN 2U

struct job_view {
    const struct status_request *request;
    struct job job;
    char heading[LABEL_SIZE + 64]; /* "job 12 (name)" */
    struct journal journal;
    struct step_state *steps;
    size_t step_count;
    struct node_set silent;
    struct buf output;
};

static void add_indented(struct buf *out, struct buf *lines)
{
    for (char *rest = lines->data; rest && *rest;)
        buf_printf(out, "  %s\n", strsep(&rest, "\n"));
    buf_free(lines);
}

static void write_time_limit(struct buf *out, const struct job *job)
{
    if (!job->end)
        return;
    buf_puts(out,
             job->state == JOB_IS_PREEMPTED ? "; preempted, and ends in " : "; time limit in ");
    text_add_duration(out, job->end - clock_date());
}

static uint32_t restarts_left(const cJSON *attempt)
{
    uint32_t allowed = json_get_number(attempt, "restarts_allowed", 0);
    uint32_t used = json_get_number(attempt, "restarts", 0);

    return allowed > used ? allowed - used : 0;
}

static void write_restarts(struct buf *out, const cJSON *attempt)
{
    uint32_t allowed = json_get_number(attempt, "restarts_allowed", 0);

    if (allowed)
        buf_printf(out, "; %u of %u restart%s left", restarts_left(attempt), allowed,
                   text_plural(allowed));
}

/* The run's last attempts. `attempt` is its line in the journal, or NULL if there is no run. */
static void write_run(struct buf *lines, cJSON *json, const struct job_view *now,
                      const cJSON *attempt)
{
    size_t shown = now->request->is_brief ? BRIEF_ATTEMPTS_SHOWN : ATTEMPTS_SHOWN;
    struct account account;

    if (!attempt) {
        json_set_text(json, "run", NULL);
        return;
    }
    journal_make_account(&account, &now->journal, json_get_text(attempt, "run"));
    if (account.count > shown)
        buf_printf(lines, "  %zu earlier attempts\n", account.count - shown);
    account_write_last(lines, &account, shown);
    cJSON *run = json_set_object(json, "run");
    json_set_number(run, "attempt", json_get_number(attempt, "number", 0) + 1);
    json_set_number(run, "restarts", json_get_number(attempt, "restarts", 0));
    json_set_number(run, "restarts_left", restarts_left(attempt));
    cJSON *attempts = json_set_array(run, "attempts");
    for (size_t i = 0; i < account.count; i++) {
        cJSON *past = json_set_object(attempts, NULL);
        json_set_text(past, "outcome", outcome_names[account.entries[i].outcome]);
        json_set_date(past, "start", account.entries[i].start);
        json_set_date(past, "end", account.entries[i].end);
        json_set_text(past, "reason", reason_names[account.entries[i].reason]);
        json_set_text(past, "headline", account.entries[i].headline);
        json_set_text(past, "next", sequel_names[account.entries[i].next]);
    }
    account_free(&account);
}

/* The run looks only now and then, so we look too, if this host has its folder. */
static int64_t find_last_save(const cJSON *attempt, uint32_t job_id)
{
    static struct checkpoints found;
    const char *setting = json_get_text(attempt, "checkpoints");
    const cJSON *record = json_get(attempt, "record");
    char pattern[PATH_MAX];

    if (!*setting)
        return 0;
    report_path_locate(pattern, setting, job_id, json_get_text(record, "folder"));
    if (checkpoint_files_look(&found, pattern, true, CHECKPOINTS_MS) && found.count)
        return found.items->written_at / 1000;
    if (json_get_date(record, "saved_at"))
        return json_get_date(record, "saved_at");
    return json_get_large_number(attempt, "given_at") / 1000;
}

static void write_last_save(struct buf *lines, cJSON *json, int64_t saved_at)
{
    json_set_date(json, "saved_at", saved_at);
    if (!saved_at)
        return;
    buf_puts(lines, "last save, ");
    text_add_duration(lines, clock_date() > saved_at ? clock_date() - saved_at : 0);
    buf_puts(lines, " ago\n");
}

static void write_step(struct buf *out, cJSON *json, struct job_view *now, struct step_state *step)
{
    const cJSON *attempt = journal_find_step(&now->journal, step->id);
    struct buf lines = {0};

    buf_printf(out, "%s, step %u: ", now->heading, step->id);
    if (attempt)
        buf_printf(out, "attempt %u, ", json_get_number(attempt, "number", 0) + 1);
    buf_puts(out, "running for ");
    text_add_duration(out, clock_date() - step->start);
    write_restarts(out, attempt);
    write_time_limit(out, &now->job);
    if (step->command)
        buf_printf(out, "; %s", step->command);
    buf_puts(out, "\n");
    json_set_number(json, "step", step->id);
    json_set_text(json, "command", step->command);
    json_set_date(json, "start", step->start);
    json_set_nodes(json, "nodes", &step->names);
    step_state_write(&lines, json, step,
                     now->job.end ? now->job.end - clock_date() : NO_TIME_LIMIT);
    write_last_save(&lines, json, find_last_save(attempt, now->job.id));
    add_indented(out, &lines);
    write_run(out, json, now, attempt);
}

/* Each component of a heterogeneous step has a line of its own. */
static void add_step(struct job_view *now, const struct step_line *line)
{
    size_t at = 0;

    while (at < now->step_count && now->steps[at].id != line->id)
        at++;
    if (at == now->step_count) {
        struct step_state *steps = array_grow(now->steps, now->step_count, sizeof *steps);
        if (!steps)
            return;
        now->steps = steps;
        steps[now->step_count++] = (struct step_state){.id = line->id, .start = line->start};
    }
    node_set_add_list(&now->steps[at].names, line->nodes);
}

static int list_steps(struct job_view *now, struct error *err)
{
    const char *wanted = now->request->step;
    struct buf lines = {0};
    bool has_answered = job_ask_steps(&lines, &now->job);
    struct step_line line;

    for (char *rest = lines.data; parser_next_step(&rest, &line);)
        if (!side_step_is_ours(&line) && (!*wanted || line.id == text_number_after(wanted, "")))
            add_step(now, &line);
    buf_free(&lines);
    if (!has_answered)
        return error_set(
            err, "scontrol gives no answer about the steps of job %s; see that slurmctld runs",
            now->job.name);
    if (*wanted && !now->step_count)
        return error_set(err, "job %s runs no step %.20s; see squeue --steps", now->job.name,
                         wanted);
    return 0;
}

/* Only the nodes that have a step are asked. Returns -1 if none has answered. */
static int ask_nodes(struct job_view *now, struct error *err)
{
    struct node_set nodes = {0};
    struct node_line line;

    for (size_t i = 0; i < now->step_count; i++) {
        if (!step_state_begin(&now->steps[i]))
            exit(EXIT_FAILURE);
        node_set_add_all(&nodes, &now->steps[i].names);
    }
    int rc =
        inquiry_ask(&now->output, &now->silent, &nodes, &now->job,
                    (struct side_step){.words = {"status", now->request->step},
                                       .has_gpus = !slurm_steps_reset_gpus(now->request->config),
                                       .milliseconds = LOOK_MS},
                    err);
    for (char *rest = now->output.data; side_step_next(&rest, &line);)
        for (size_t i = 0; i < now->step_count; i++)
            step_state_add(&now->steps[i], &line);
    return rc;
}

static void write_steps(struct buf *out, cJSON *json, struct job_view *now)
{
    size_t shown = now->request->is_brief ? STEPS_SHOWN / 2 : STEPS_SHOWN;
    struct buf unshown = {0};
    struct buf line = {0};
    struct error err;
    int rc = ask_nodes(now, &err);

    for (size_t i = 0; i < now->step_count; i++) {
        write_step(i < shown ? out : &unshown, json_set_object(json, NULL), now, &now->steps[i]);
        step_state_free(&now->steps[i]);
    }
    if (now->step_count > shown)
        buf_printf(out, "%s has %zu more steps; name one as JOB.STEP\n", now->heading,
                   now->step_count - shown);
    inquiry_name_silent(&line, &now->silent);
    if (rc < 0)
        buf_printf(&line, "\n%s", err.text);
    add_indented(out, &line);
    buf_free(&unshown);
}

/* A job that waits, is suspended or ends, or whose script is between two steps. */
static void write_without_steps(struct buf *out, cJSON *json, const struct job_view *now,
                                const struct listed_job *listed)
{
    const cJSON *attempt = journal_find_step(&now->journal, NO_STEP);
    uint32_t requeues = now->job.requeues;

    if (json_get_number(attempt, "ends_run", 0))
        attempt = NULL;
    buf_printf(out, "%s: ", now->heading);
    if (strcmp(listed->state, "RUNNING") == 0) {
        buf_puts(out, "running for ");
        text_add_duration(out, clock_date() - now->job.start);
        buf_puts(out, ", with no step just now");
    } else if (strcmp(listed->state, "PENDING") == 0) {
        buf_puts(out, "waits in the queue");
        if (requeues)
            buf_printf(out, " after %u requeue%s", requeues, text_plural(requeues));
        buf_printf(out, " (%s)", listed->reason);
    } else {
        buf_printf(out, "is %s", listed->state);
    }
    write_restarts(out, attempt);
    if (job_has_nodes(&now->job))
        write_time_limit(out, &now->job);
    buf_puts(out, "\n");
    write_run(out, json, now, attempt);
}

static void write_heading(struct job_view *now, cJSON *json, const struct listed_job *listed)
{
    bool has_name = now->job.count;
    char job_name[LABEL_SIZE] = "";

    if (has_name)
        TEXT_COPY(job_name, now->job.parts->fields[FIELD_NAME]);
    text_sanitize(job_name);
    snprintf(now->heading, sizeof now->heading, "job %.40s%s%s%s", listed->name,
             has_name ? " (" : "", job_name, has_name ? ")" : "");
    json_set_number(json, "job", listed->id);
    json_set_text(json, "array", strchr(listed->name, '_') ? listed->name : NULL);
    json_set_text(json, "job_name", has_name ? job_name : NULL);
    json_set_text(json, "state", listed->state);
    json_set_text(json, "reason", strcmp(listed->reason, "None") ? listed->reason : NULL);
    json_set_date(json, "time_limit_at", job_has_nodes(&now->job) ? (time_t)now->job.end : 0);
    json_set_number(json, "requeues", now->job.requeues);
}

int job_state_write(struct buf *lines, cJSON *json, const struct listed_job *listed,
                    const struct status_request *request, struct error *err)
{
    struct job_view now = {.request = request, .job.id = listed->id};
    /* The elements of an array that have never run share one line and one id. */
    bool is_one_job = !strchr(listed->name, '[');

    if (is_one_job && !job_ask(&now.job))
        return error_set(err, "squeue gives no answer about job %.40s; see that slurmctld runs",
                         listed->name);
    if (is_one_job)
        journal_peek(&now.journal, request->cluster, &now.job);
    if (strcmp(listed->state, "RUNNING") == 0 && list_steps(&now, err) < 0)
        return -1;
    write_heading(&now, json, listed);
    if (!now.step_count)
        write_without_steps(lines, json, &now, listed);
    cJSON *steps = json_set_array(json, "steps");
    if (now.step_count)
        write_steps(lines, steps, &now);
    const struct peers runs = journal_find_peers(&now.journal, &(struct run){0});
    bool awaits_requeue = runs.wish != WISH_NONE && job_has_nodes(&now.job);
    if (awaits_requeue)
        buf_puts(lines, "  a run needs the job to be requeued, and waits for the others to save\n");
    json_set_flag(json, "awaits_requeue", awaits_requeue);
    json_set_nodes(json, "silent_nodes", &now.silent);
    buf_free(&now.output);
    node_set_free(&now.silent);
    journal_free(&now.journal);
    job_free(&now.job);
    free(now.steps);
    return 0;
}
