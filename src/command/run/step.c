#include "run/step.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "record/notify.h"
#include "util/clock.h"
#include "util/log.h"
#include "watch/step/conclusion.h"

/* A program that pauses again and again must not fill its user's mailbox. */
#define STALL_EVENT_SECONDS 3600

void step_expect(struct controller *c)
{
    struct situation *s = &c->situation;

    memset(&c->step.attempt, 0, sizeof c->step.attempt);
    c->step.attempt.step_id = NO_STEP;
    c->step.attempt.start = clock_date();
    cJSON_Delete(c->step.details);
    c->step.details = NULL;
    s->last = NULL;
    s->step = (struct step_facts){0};
    answers_forget(&s->answers);
}

void step_begin(struct controller *c)
{
    const struct step_brief *brief = &c->step.brief;
    struct attempt *attempt = &c->step.attempt;

    attempt->step_id = brief->step_id;
    attempt->node_count = brief->nodes;
    attempt->tasks = brief->tasks;
    attempt->is_heterogeneous = brief->is_heterogeneous;
    attempt->start = clock_date() + brief->handoff.delay;
}

bool step_open_monitor(struct controller *c, const struct step_watch *watch)
{
    struct step *step = &c->step;
    struct evidence *evidence = &step->monitor.evidence;

    step->has_monitor = monitor_init(&step->monitor, &step->brief.handoff.settings,
                                     watch->world_size, watch->nodes, clock_now());
    step->attempt.gpus = watch->gpus;
    evidence->job_id = step->brief.job_id;
    evidence->step_id = step->brief.step_id;
    evidence->slurm = step->brief.slurm;
    if (c->run.has_run_long)
        step->monitor.training.earlier = c->run.steps;
    return step->has_monitor;
}

void step_note_nodes(struct controller *c)
{
    conclude_nodes(&c->step.attempt, &c->step.monitor.evidence);
    c->situation.step.has_programs = true;
    c->situation.step.began_at = clock_date();
}

/* A run then asks whether the job is preempted, and does not requeue a step that is cancelled. */
static void note_signal(struct situation *s, const struct evidence *evidence,
                        const struct signalled *signalled)
{
    bool is_slurms_own = evidence->paired_signals >> SIGTERM & 1;

    s->step.is_told_to_end =
        evidence->signals[SIGINT] || (evidence->signals[SIGTERM] && !is_slurms_own);
    if (signalled->reception == SIGNAL_TAKEN)
        s->step.took_signal_at = clock_date();
    if (s->is_run)
        situation_note_signal(s, clock_date());
}

void step_expect_handlers(struct controller *c)
{
    struct ranks *ranks = &c->situation.step.ranks;

    *ranks = (struct ranks){.asked_at = clock_date()};
    for (uint32_t i = 0; c->step.has_monitor && i < c->step.monitor.evidence.node_count; i++)
        ranks->awaited += liveness_is_present(&c->step.monitor.liveness, i);
}

static void note_handlers(struct ranks *ranks, const struct handlers *node)
{
    int64_t printed_at = node->output_age_ms == NO_AGE ? 0 : clock_date_ms() - node->output_age_ms;

    ranks->take_usr1 = node->usr1 && (ranks->take_usr1 || !ranks->has_answer);
    ranks->take_usr2 = node->usr2 && (ranks->take_usr2 || !ranks->has_answer);
    ranks->take_term = node->term && (ranks->take_term || !ranks->has_answer);
    if (printed_at > ranks->printed_at)
        ranks->printed_at = printed_at;
    ranks->has_answer = true;
    ranks->awaited -= ranks->awaited > 0;
}

static void tell_findings(const char *command, struct buf *lines)
{
    for (char *rest = lines->data; rest && *rest;) {
        const char *line = strsep(&rest, "\n");
        log_line(LOG_NOTICE, "%s", line);
        notify_start(command, "finding", line, NULL);
    }
}

void step_tell_finding(struct controller *c, const char *kind, struct buf *text)
{
    struct buf line = {0};

    looks_add_finding(&c->step.monitor.looks, &line, kind, text);
    tell_findings(c->request.settings.notify, &line);
    buf_free(&line);
}

static void tell_stall(struct controller *c, const char *text)
{
    if (c->stall_told_at && clock_date() - c->stall_told_at < STALL_EVENT_SECONDS)
        return;
    c->stall_told_at = clock_date();
    notify_start(c->request.settings.notify, "stall", text, NULL);
}

/* On the monitor's stopwatch; 0 if we do not know. */
static int64_t find_job_end(const struct monitor *monitor, const struct job *job)
{
    if (!job_has_nodes(job))
        return 0;
    if (!job->end)
        return NO_TIME_LIMIT;
    return monitor->clock.elapsed + (job->end - clock_date()) * 1000;
}

unsigned step_handle(struct controller *c, const struct event *event)
{
    struct situation *s = &c->situation;
    struct monitor *monitor = &c->step.monitor;

    monitor->looks.job_ends_at = find_job_end(monitor, &s->job);
    unsigned actions = monitor_handle(monitor, event, clock_now());
    log_lines(LOG_ERROR, &monitor->notices);
    if (event->type == EVENT_SIGNALLED)
        note_signal(s, &monitor->evidence, event->message);
    if (event->type == EVENT_HANDLERS)
        note_handlers(&s->step.ranks, event->message);
    if (actions & (ACTION_ASK_JOB_END | ACTION_LAST_CALL))
        s->job_age = JOB_HAS_NEWS;
    s->step.has_last_call |= (actions & ACTION_LAST_CALL) != 0;
    s->step.needs_check |= (actions & ACTION_CHECK_NODES) != 0;
    if (actions & ACTION_TELL_STALL)
        tell_stall(c, buf_text(&monitor->news));
    if (actions & ACTION_TELL_FINDING)
        tell_findings(c->request.settings.notify, &monitor->news);
    return actions;
}

/* A start-up can fail before srun has heard from all nodes, but we may know which it had. */
static void settle_nodes(struct controller *c)
{
    struct situation *s = &c->situation;
    struct attempt *attempt = &c->step.attempt;
    struct node_set nodes = {0};

    s->node_count = attempt->node_count;
    node_set_add_list(&nodes, attempt->nodes);
    if (nodes.count == s->node_count || !c->plan.nodes[0]) {
        node_set_free(&s->nodes);
        node_set_add_all(&s->nodes, &nodes);
    }
    job_add_nodes(&nodes, &s->job);
    if (nodes.count == s->node_count)
        node_set_add_all(&s->nodes, &nodes);
    node_set_copy_text(attempt->nodes, sizeof attempt->nodes, &s->nodes);
    node_set_free(&nodes);
}

static void end_attempt(struct controller *c)
{
    struct situation *s = &c->situation;
    const struct attempt *attempt = &c->step.attempt;

    for (uint32_t i = 0; c->step.has_monitor && i < c->step.monitor.evidence.node_count; i++)
        free((char *)c->step.monitor.evidence.nodes[i].name);
    if (c->step.has_monitor)
        monitor_free(&c->step.monitor);
    c->step.has_monitor = false;
    if (attempt->step_id != NO_STEP)
        settle_nodes(c);
    answers_forget(&s->answers);
    s->is_running = false;
    s->last = attempt;
    /* A plain step that has ended by itself costs Slurm no call. */
    if (s->is_run || attempt->signal || attempt->stop != STOP_NONE)
        s->job_age = JOB_HAS_NEWS;
}

void step_conclude(struct controller *c, int slurm_code, int64_t asked)
{
    struct step *step = &c->step;
    struct buf report = {0};

    monitor_finish(&step->monitor, slurm_code, asked, clock_now());
    step->monitor.evidence.end_date = clock_date();
    step->details = cJSON_CreateObject();
    conclude_step(&step->attempt, &step->monitor, &report, step->details);
    log_lines(LOG_ERROR, &report);
    end_attempt(c);
}

void step_conclude_startup(struct controller *c, const struct step_end *end)
{
    const struct step_end aborted = {.code = 128 + SIGKILL};

    /* A node that had not come when we ended the step has done nothing wrong. */
    conclude_startup(&c->step.attempt, c->situation.step.is_aborted ? &aborted : end);
    end_attempt(c);
}

void step_conclude_without_srun(struct controller *c, int code)
{
    conclude_without_srun(&c->step.attempt, code);
    end_attempt(c);
}
