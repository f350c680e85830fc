#include "run/endings.h"

#include <signal.h>

/* A signal this close to the limit is its warning, and so is one in the last hour of a long job. */
#define WARNING_SECONDS 180
#define EARLY_WARNING_SECONDS 3600
/* Slurm's dates and ours are whole seconds, from two clocks. */
#define SLACK_SECONDS 2

static bool is_near_limit(const struct job *job, int64_t date)
{
    int64_t left = job->end - date;

    if (!job->end)
        return false;
    return left <= WARNING_SECONDS || (left <= EARLY_WARNING_SECONDS && left <= date - job->start);
}

static bool is_order_to_end(uint32_t signal)
{
    return signal == SIGTERM || signal == SIGINT;
}

/*
 * Slurm does not say which signal a job has asked for. Its own warning comes with a SIGCONT, and
 * one that a script passes on comes near the limit. People cancel with SIGTERM, so that one needs
 * both.
 */
static bool has_had_warning(const struct attempt *attempt, const struct job *job)
{
    bool is_near = is_near_limit(job, attempt->signalled_at);

    if (!job_has_nodes(job))
        return attempt->was_warned;
    if (is_order_to_end(attempt->signal))
        return attempt->signal_is_paired && is_near;
    return attempt->signal && (attempt->was_warned || is_near);
}

/*
 * --signal=B:USR1 warns the script alone, and kills one that has no trap. "scancel --full" would
 * have sent its SIGTERM to us as well.
 */
static bool script_died_of_warning(const struct situation *s)
{
    if (!s->script_signal || s->script_signal == SIGKILL || s->terminated_at)
        return false;
    return !is_order_to_end(s->script_signal) || is_near_limit(&s->job, s->script_ended_at);
}

bool endings_has_finished(const struct attempt *attempt)
{
    return attempt && attempt->outcome == OUTCOME_COMPLETED && !attempt->signal;
}

/* Only a person ends a preempted job before its GraceTime is over. */
static bool grace_was_cut_short(const struct situation *s)
{
    const struct job *job = &s->job;
    int64_t began = s->signalled_at ? s->signalled_at : job->ended_at;

    if (job->grace_end)
        return job->ended_at + 1 < job->grace_end;
    return job->ended_at + SLACK_SECONDS < began + job->preemption.grace && job->preemption.grace;
}

bool endings_job_is_cancelled(const struct situation *s)
{
    return s->job.state == JOB_HAS_ENDED ||
           (s->job.state == JOB_WAS_PREEMPTED && grace_was_cut_short(s));
}

/*
 * When Slurm ends a job, we get SIGTERM from it or from the script's trap, and the script ends.
 * The ranks then need their time to save. While the job simply runs, the same can only be an order.
 */
bool endings_run_is_cancelled(const struct situation *s)
{
    bool is_told_to_end = s->terminated_at || (s->script_ended_at && !script_died_of_warning(s));

    if (s->step.is_aborted && s->wish != WISH_PREEMPTED)
        return true;
    return s->was_interrupted ||
           (is_told_to_end && s->job.state == JOB_RUNS && s->job_age != JOB_HAS_NEWS);
}

bool endings_is_out_of_time(const struct situation *s)
{
    const struct job *job = &s->job;

    if (!job_has_nodes(job) || s->script_ended_at)
        return true;
    return job->end && !job->is_suspended && job->end - s->now <= LIMIT_MARGIN_SECONDS;
}

int64_t endings_kill_time(const struct situation *s)
{
    int64_t told = s->script_ended_at ? s->script_ended_at : s->terminated_at;

    if (!told)
        return 0;
    if (s->job.state == JOB_IS_PREEMPTED && !s->script_ended_at && s->job.end > told)
        told = s->job.end;
    return told + s->request->kill_wait;
}

static enum reason find_steps_reason(const struct attempt *attempt, const struct job *job)
{
    bool was_killed = job_has_nodes(job) && attempt->stop == STOP_KILL;

    /* It had finished before anything happened to the job. */
    if (endings_has_finished(attempt))
        return REASON_NONE;
    if (job->state == JOB_HAS_ENDED || was_killed)
        return attempt->outcome == OUTCOME_NODE_LOST ? REASON_NONE : REASON_CANCELLED;
    if (job->state == JOB_TIMED_OUT)
        return REASON_TIME_LIMIT;
    if (job->has_preempt_time)
        return REASON_PREEMPTED;
    if (has_had_warning(attempt, job))
        return REASON_TIME_LIMIT;
    if (job->state == JOB_WAS_REQUEUED)
        return REASON_REQUEUED;
    if (attempt->stop != STOP_NONE)
        return REASON_CANCELLED;
    return REASON_NONE;
}

enum reason endings_find_reason(const struct situation *s)
{
    enum reason reason = REASON_NONE;

    if (s->job.state == JOB_WAS_REQUEUED && s->wish != WISH_NONE)
        return wish_reasons[s->wish];
    if (s->step.is_aborted && s->wish == WISH_PREEMPTED && !endings_job_is_cancelled(s))
        return REASON_PREEMPTED;
    /* An srun that has made its own job has just ended it, which says nothing. */
    if (!s->is_run && s->job.state == JOB_HAS_ENDED && s->last->stop == STOP_NONE)
        return find_steps_reason(s->last, &(struct job){0});
    if (s->last)
        reason = find_steps_reason(s->last, &s->job);
    if (!s->is_run)
        return reason;
    if (endings_job_is_cancelled(s) && s->job.state != JOB_HAS_ENDED)
        return REASON_CANCELLED;
    if (reason != REASON_NONE || s->job.state == JOB_UNKNOWN)
        return reason;
    if (s->job.state == JOB_HAS_ENDED)
        return s->last ? REASON_NONE : REASON_CANCELLED;
    if (s->job.has_preempt_time)
        return REASON_PREEMPTED;
    if (s->job.state == JOB_WAS_REQUEUED)
        return REASON_REQUEUED;
    if (endings_is_out_of_time(s) || (s->was_warned && is_near_limit(&s->job, s->now)))
        return REASON_TIME_LIMIT;
    return REASON_NONE;
}
