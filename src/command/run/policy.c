/*
 * policy_decide() reads from the top, and the first thing that applies decides. In doubt we keep
 * training, but a person's cancel always wins.
 */
#include "run/policy.h"

#include <signal.h>

#include "run/bad_nodes.h"

#define FIRST_DELAY_SECONDS 10U
#define LONGEST_DELAY_SECONDS 300U
/* A signal this close to the limit is its warning, and so is one in the last hour of a long job. */
#define WARNING_SECONDS 180
#define EARLY_WARNING_SECONDS 3600

static bool is_near_limit(const struct job *job, int64_t date)
{
    int64_t left = job->end - date;

    if (!job->end)
        return false;
    return left <= WARNING_SECONDS || (left <= EARLY_WARNING_SECONDS && left <= date - job->start);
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
    if (attempt->signal == SIGTERM || attempt->signal == SIGINT)
        return attempt->signal_is_paired && is_near;
    return attempt->signal && (attempt->was_warned || is_near);
}

enum reason policy_find_reason(const struct attempt *attempt, const struct job *job)
{
    /* It had finished before anything happened to the job. */
    if (attempt->outcome == OUTCOME_COMPLETED && !attempt->signal)
        return REASON_NONE;
    if (job->state == JOB_HAS_ENDED)
        return attempt->outcome == OUTCOME_NODE_LOST ? REASON_NONE : REASON_CANCELLED;
    if (job->state == JOB_TIMED_OUT)
        return REASON_TIME_LIMIT;
    if (job_has_nodes(job) && attempt->stop == STOP_KILL)
        return attempt->outcome == OUTCOME_NODE_LOST ? REASON_NONE : REASON_CANCELLED;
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

static bool is_out_of_time(const struct situation *s)
{
    return s->job->end && !s->job->is_suspended && s->job->end - s->now <= LIMIT_MARGIN_SECONDS;
}

static bool has_requeues_left(const struct run *run, const struct run_request *request)
{
    return run->own_requeues < request->restarts + request->continues;
}

static bool may_continue(const struct run *run, const struct situation *s, enum reason reason)
{
    if (!s->request->continues || !s->job->may_requeue)
        return false;
    /* Only another job can cause preemption, so it needs no count to keep it from looping. */
    if (reason == REASON_PREEMPTED)
        return true;
    return has_requeues_left(run, s->request) && run->continues < s->request->continues;
}

enum reason policy_watch_limit(const struct run *run, const struct situation *s)
{
    enum reason reason = s->job->has_preempt_time ? REASON_PREEMPTED : REASON_TIME_LIMIT;

    if (s->was_interrupted || !job_has_nodes(s->job) || !is_out_of_time(s) ||
        !may_continue(run, s, reason))
        return REASON_NONE;
    return reason;
}

void policy_count_requeue(struct run *run, enum reason reason)
{
    run->continues += reason == REASON_TIME_LIMIT;
    run->own_requeues += reason != REASON_PREEMPTED;
}

static bool decide(struct decision *decision, enum next next, enum why why)
{
    decision->next = next;
    decision->why = why;
    return true;
}

static bool stop(struct decision *decision, enum why why)
{
    return decide(decision, NEXT_STOP, why);
}

/* Under --no-kill, Slurm takes a failed node away and kills the step. Nobody has cancelled it. */
static bool slurm_took_node(const struct situation *s)
{
    return s->down.count;
}

/* Each of these returns whether it has decided. */

static bool heed_people_and_slurm(struct decision *d, const struct situation *s)
{
    if (s->was_interrupted) {
        d->reason = REASON_CANCELLED;
        return stop(d, WHY_INTERRUPTED);
    }
    if (s->last && s->last->outcome == OUTCOME_COMPLETED && !s->last->signal && !s->own_requeue)
        return stop(d, WHY_NOTHING);
    /* srun can say for itself what is wrong, so the first attempt does not wait for scontrol. */
    if (s->job->state == JOB_UNKNOWN && !s->last)
        return decide(d, NEXT_START, WHY_NOTHING);
    if (s->job->state == JOB_UNKNOWN && s->has_given_up_on_slurm)
        return stop(d, WHY_NO_ANSWER);
    if (s->job->state == JOB_UNKNOWN)
        return decide(d, NEXT_WAIT_FOR_SLURM, WHY_NOTHING);
    if (s->job->state == JOB_HAS_ENDED)
        return stop(d, WHY_JOB_ENDS);
    if (s->job->state == JOB_WAS_REQUEUED)
        return decide(d, NEXT_LEAVE, WHY_NOTHING);
    return false;
}

static bool heed_kill(struct decision *d, const struct situation *s)
{
    if (!s->last || !job_has_nodes(s->job))
        return false;
    /* Also where we then stop, so that the script's next command finds none of our processes. */
    if (!s->is_cleared)
        return decide(d, NEXT_CLEAR, WHY_NOTHING);
    if (s->last->stop != STOP_KILL)
        return false;
    if (!slurm_took_node(s)) {
        d->reason = REASON_CANCELLED;
        return stop(d, WHY_KILLED);
    }
    d->reason = REASON_NONE;
    return false;
}

static bool requeue(struct decision *d, const struct run *run, const struct situation *s)
{
    if (s->can_exclude == NOT_ASKED && (d->bad.count || run->left_out.count))
        return decide(d, NEXT_TEST_EXCLUSION, WHY_NOTHING);
    return decide(d, NEXT_REQUEUE, WHY_NOTHING);
}

static bool heed_time(struct decision *d, const struct run *run, const struct situation *s)
{
    if (!s->last || d->reason == REASON_CANCELLED)
        return false;
    bool is_late = is_out_of_time(s) || (s->was_warned && is_near_limit(s->job, s->now));
    if (d->reason == REASON_NONE && is_late && s->last->outcome != OUTCOME_COMPLETED)
        d->reason = REASON_TIME_LIMIT;
    if (d->reason == REASON_NONE)
        return false;
    if (may_continue(run, s, d->reason))
        return requeue(d, run, s);
    /* A crash after the warning is restarted like any other, for the time that is left. */
    if (s->job->state == JOB_RUNS && s->last->stop == STOP_NONE &&
        s->last->outcome != OUTCOME_COMPLETED)
        return false;
    if (s->request->continues)
        return stop(d, run->continues < s->request->continues ? WHY_TOO_MANY_REQUEUES
                                                              : WHY_NO_CONTINUES);
    return stop(d, job_has_nodes(s->job) ? WHY_SIGNALLED : WHY_JOB_ENDS);
}

static bool heed_ending(struct decision *d, const struct run *run, const struct situation *s)
{
    if (!job_has_nodes(s->job))
        return stop(d, WHY_JOB_ENDS);
    if (!s->last)
        return false;
    if (s->last->outcome == OUTCOME_COMPLETED)
        return stop(d, WHY_NOTHING);
    if (s->last->stop == STOP_SIGNAL)
        return stop(d, WHY_SIGNALLED);
    if (s->last->was_refused)
        return stop(d, WHY_REFUSED);
    if (run->restarts >= s->request->restarts)
        return stop(d, WHY_NO_RESTARTS);
    if (s->input_is_lost)
        return stop(d, WHY_INPUT_IS_LOST);
    /* A killed process that is stuck in the driver of a bad node will never run again. */
    for (size_t i = 0; i < s->unclear.count; i++)
        if (!node_set_has(&d->bad, s->unclear.names[i]))
            return stop(d, WHY_NOT_CLEARED);
    return false;
}

/* A node that lacks a mount gives the same error each time too, so one spare gets one try. */
static bool heed_same_error(struct decision *d, const struct run *run, const struct situation *s)
{
    if (!s->last || d->bad.count || !bad_nodes_error_repeats(run, s->last))
        return false;
    /* A batch that was too large for one node's memory need not come again. */
    if (s->last->kind == FAULT_MEMORY && bad_nodes_are_few(s->last->blamed, s->last))
        return false;
    node_set_add_list(&d->bad, s->last->blamed);
    bool is_one_node =
        d->bad.count == 1 && run->erring.count == 1 && node_set_has(&run->erring, d->bad.names[0]);
    if (is_one_node && !run->tried_spare && s->last->kind != FAULT_MEMORY) {
        d->why_bad = WHY_ONLY_ONE_WITH_ERROR;
        d->spares_needed = 1;
        if (!s->knows_spares)
            return decide(d, NEXT_FIND_SPARES, WHY_NOTHING);
        if (s->spares.count)
            return decide(d, NEXT_START, WHY_NOTHING);
    }
    node_set_free(&d->bad);
    return stop(d, WHY_SAME_ERROR);
}

static bool replace_nodes(struct decision *d, const struct run *run, const struct situation *s)
{
    if (!d->bad.count)
        return false;
    d->spares_needed = bad_nodes_count_spares(run, s, &d->bad);
    if (!s->knows_spares)
        return decide(d, NEXT_FIND_SPARES, WHY_NOTHING);
    if (d->spares_needed && s->spares.count >= d->spares_needed)
        return decide(d, NEXT_START, WHY_NOTHING);
    /* The step may not use the node at all. If it does, its own srun refuses it. */
    if (!s->last && (run->requeued_again || !s->job->may_requeue || s->can_exclude == REPLY_NO)) {
        d->spares_needed = 0;
        return decide(d, NEXT_START, WHY_NOTHING);
    }
    if (!s->job->may_requeue)
        return stop(d, WHY_NO_REQUEUE);
    if (s->last && !has_requeues_left(run, s->request))
        return stop(d, WHY_TOO_MANY_REQUEUES);
    if (s->can_exclude == REPLY_NO)
        return stop(d, WHY_NO_OTHER_NODES);
    return requeue(d, run, s);
}

/* An attempt that has trained has shown that starting is not the trouble. */
static bool failed_quickly(const struct attempt *attempt)
{
    return bad_nodes_failed_early(attempt) && (!attempt->made_progress || attempt->is_outage);
}

static uint32_t find_delay(const struct run *run, const struct attempt *last)
{
    uint32_t delay = FIRST_DELAY_SECONDS;

    if (!last || !failed_quickly(last) || !run->quick_failures)
        return 0;
    for (uint32_t i = 1; i < run->quick_failures && delay < LONGEST_DELAY_SECONDS; i++)
        delay *= 2;
    return delay < LONGEST_DELAY_SECONDS ? delay : LONGEST_DELAY_SECONDS;
}

struct decision policy_decide(const struct run *run, const struct situation *s)
{
    struct decision d = {.next = NEXT_START, .reason = s->own_requeue};

    if (s->last && !s->own_requeue)
        d.reason = policy_find_reason(s->last, s->job);
    d.why_bad = bad_nodes_find(&d.bad, run, s);
    if (heed_people_and_slurm(&d, s) || heed_kill(&d, s) || heed_time(&d, run, s) ||
        heed_ending(&d, run, s))
        return d;
    /* From here on it is the failure that has ended the attempt, and not a warning before it. */
    d.reason = REASON_NONE;
    if (!heed_same_error(&d, run, s) && !replace_nodes(&d, run, s))
        d.delay = find_delay(run, s->last);
    return d;
}

void policy_remember(struct run *run, const struct situation *s, const struct decision *d)
{
    const struct attempt *last = s->last;
    bool is_restart =
        d->reason == REASON_NONE && (d->next == NEXT_START || d->next == NEXT_REQUEUE);

    if (!last) {
        run->requeued_again = d->next == NEXT_REQUEUE;
        return;
    }
    if (d->next == NEXT_REQUEUE)
        policy_count_requeue(run, d->reason);
    run->restarts += is_restart;
    if (is_restart && failed_quickly(last))
        run->quick_failures++;
    else
        run->quick_failures = 0;
    if (last->node_count) {
        run->node_count = last->node_count;
        run->tasks = last->tasks;
    }
    bad_nodes_remember(run, last, &d->bad);
    if (d->why_bad == WHY_ONLY_ONE_WITH_ERROR && d->bad.count)
        run->tried_spare = 1;
}
