#include "run/endings.h"

#include <signal.h>
#include <stdlib.h>

/* A signal this close to the limit is its warning, and so is one in the last hour of a long job. */
#define WARNING_SECONDS 180
#define EARLY_WARNING_SECONDS 3600
/* Slurm's dates and ours are whole seconds, from two clocks. */
#define SLACK_SECONDS 2
/* Many programs stop by a timer of their own, in the last eighth of the job's time. */
#define DOUBT_SHARE 8
#define SHORTEST_DOUBT_SECONDS 60
#define LONGEST_DOUBT_SECONDS 1800
/* A job whose first line ends at once need not ask Slurm about its limit. */
#define SHORTEST_DOUBTFUL_SECONDS 2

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
 * have sent its SIGTERM to us as well. A signal in the job's first half is a person's.
 */
static bool script_died_of_warning(const struct situation *s)
{
    bool is_late =
        s->job.end && s->job.end - s->script_ended_at <= s->script_ended_at - s->job.start;

    if (!s->script_signal || s->script_signal == SIGKILL || s->terminated_at)
        return false;
    return is_near_limit(&s->job, s->script_ended_at) ||
           (is_late && !is_order_to_end(s->script_signal));
}

bool endings_is_warned_by_sigterm(const struct situation *s)
{
    return s->terminated_at && llabs(s->terminated_at - s->continued_at) <= SLACK_SECONDS &&
           !s->script_ended_at && s->job.state == JOB_RUNS && s->job_age != JOB_HAS_NEWS &&
           is_near_limit(&s->job, s->terminated_at);
}

bool endings_exit_depends_on_limit(const struct situation *s)
{
    const struct attempt *last = s->last;

    return s->request->settings.continues && last && last->outcome == OUTCOME_COMPLETED &&
           !last->signal && 2 * (last->end - last->start) > last->end - s->job.start &&
           last->end - last->start >= SHORTEST_DOUBTFUL_SECONDS &&
           !step_span_is_complete(&last->steps);
}

static bool is_in_doubt(const struct situation *s)
{
    int64_t time = s->job.limit_end - s->job.start;
    int64_t window = time / DOUBT_SHARE;

    if (window < SHORTEST_DOUBT_SECONDS)
        window = SHORTEST_DOUBT_SECONDS;
    if (window > LONGEST_DOUBT_SECONDS)
        window = LONGEST_DOUBT_SECONDS;
    return endings_exit_depends_on_limit(s) && s->job.limit_end &&
           s->job.limit_end - s->last->end <= window && 2 * (s->last->end - s->last->start) > time;
}

enum exit_meaning endings_read_exit(const struct situation *s)
{
    const struct attempt *last = s->last;

    if (!last)
        return EXIT_IS_NO_SUCCESS;
    /* A wrapper dies of the signal that the program below it has taken. */
    bool has_obeyed =
        last->signal_was_taken && last->stop == STOP_SIGNAL && !is_order_to_end(last->signal);
    /* The verdict calls any end after SIGTERM cancelled. */
    bool has_left_with_0 =
        last->outcome == OUTCOME_COMPLETED ||
        (last->stop == STOP_SIGNAL && last->signal == SIGTERM && !last->exit_code);
    if (!has_left_with_0 && !has_obeyed)
        return EXIT_IS_NO_SUCCESS;
    if (!last->signal)
        return is_in_doubt(s) ? EXIT_IS_IN_DOUBT : EXIT_IS_FINISHED;
    if (s->step.request.signal || s->job.state != JOB_RUNS || s->job.has_preempt_time ||
        has_had_warning(last, &s->job))
        return EXIT_IS_UNFINISHED;
    if (last->end - last->signalled_at <= SAVING_MS / 1000)
        return EXIT_IS_STOPPED;
    return has_obeyed ? EXIT_IS_NO_SUCCESS : EXIT_IS_FINISHED;
}

/* Only a person ends a preempted job before its GraceTime is over. */
static bool grace_was_cut_short(const struct situation *s)
{
    const struct job *job = &s->job;
    int64_t began = s->signalled_at ? s->signalled_at : job->ended_at;

    if (job->grace_end)
        return job->ended_at + 1 < job->grace_end;
    /* There was a GraceTime, and nobody has told us how long. In doubt, the cancel wins. */
    if (!job->preemption.grace)
        return began + SLACK_SECONDS < job->ended_at;
    return job->ended_at + SLACK_SECONDS < began + job->preemption.grace;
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
    bool is_told_to_end = (s->terminated_at && !endings_is_warned_by_sigterm(s)) ||
                          (s->script_ended_at && !script_died_of_warning(s));

    if (s->step.is_aborted && s->wish != WISH_PREEMPTED && !s->step.request.signal)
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

/* Why we had asked the ranks to save. */
static enum reason find_own_reason(const struct situation *s)
{
    enum asker asker = s->step.request.asker;

    if (asker == ASKED_FOR_LIMIT)
        return REASON_TIME_LIMIT;
    if (asker == ASKED_BY_USER)
        return REASON_STOPPED;
    return wish_reasons[s->peers.wish] != REASON_NONE ? wish_reasons[s->peers.wish]
                                                      : REASON_REQUEUED;
}

/*
 * Another step of the job may have asked for the requeue, and a plain step has no journal to tell.
 */
static enum reason find_reason_for_requeue(const struct situation *s)
{
    bool was_last_moment = s->job.end && s->job.ended_at &&
                           s->job.end - s->job.ended_at <= LIMIT_MARGIN_SECONDS + SLACK_SECONDS;

    if (wish_reasons[s->peers.wish] != REASON_NONE)
        return wish_reasons[s->peers.wish];
    return was_last_moment ? REASON_TIME_LIMIT : REASON_REQUEUED;
}

static enum reason find_steps_reason(const struct situation *s, const struct job *job)
{
    const struct attempt *attempt = s->last;
    enum exit_meaning meaning = endings_read_exit(s);
    bool has_asked = s->step.request.signal;
    bool was_killed =
        job_has_nodes(job) && attempt->stop == STOP_KILL && !(has_asked && s->step.is_aborted);

    /* It had finished before anything happened to the job. */
    if (meaning == EXIT_IS_FINISHED)
        return REASON_NONE;
    if (job->state == JOB_HAS_ENDED || was_killed)
        return attempt->outcome == OUTCOME_NODE_LOST ? REASON_NONE : REASON_CANCELLED;
    if (job->state == JOB_TIMED_OUT)
        return REASON_TIME_LIMIT;
    if (job->has_preempt_time)
        return REASON_PREEMPTED;
    if (meaning == EXIT_IS_IN_DOUBT)
        return REASON_TIME_LIMIT;
    if (has_asked)
        return find_own_reason(s);
    if (has_had_warning(attempt, job))
        return REASON_TIME_LIMIT;
    if (job->state == JOB_WAS_REQUEUED)
        return find_reason_for_requeue(s);
    if (meaning == EXIT_IS_STOPPED && s->is_run)
        return REASON_STOPPED;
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
        return find_steps_reason(s, &(struct job){0});
    if (s->last)
        reason = find_steps_reason(s, &s->job);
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
        return find_reason_for_requeue(s);
    if (endings_is_warned_by_sigterm(s) || endings_is_out_of_time(s) ||
        (s->was_warned && is_near_limit(&s->job, s->now)))
        return REASON_TIME_LIMIT;
    return REASON_NONE;
}
