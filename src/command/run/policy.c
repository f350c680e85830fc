/*
 * policy_decide() reads from the top, and the first thing that applies decides. In doubt we keep
 * training, but a person's cancel always wins. The static functions that take a decision return
 * whether they have made it.
 */
#include "run/policy.h"

#include <signal.h>
#include <stdlib.h>

#include "run/bad_nodes.h"
#include "run/endings.h"
#include "run/saving.h"

#define FIRST_DELAY_SECONDS 10U
#define LONGEST_DELAY_SECONDS 300U
#define LONGEST_RETRY_SECONDS 30
/* Somebody may change the job's time limit, so we ask again this often. */
#define ASK_SECONDS 120
/* The journal gets a sign of life this often. */
#define HEARTBEAT_SECONDS 60
/* Slurm gives up on a process that cannot be killed after a minute, unless the site allows more. */
#define OLD_STEP_SECONDS 180
/*
 * For a silence that may be a refusal, such as a step that this allocation can never give. It is
 * twice the time after which Slurm sets a silent node down.
 */
#define PATIENCE_SECONDS 600
/* A job outlives its time limit while slurmctld is away, and can then still be requeued. */
#define OVERTIME_SECONDS 1800
/* The states of the nodes only help to choose them, so a restart waits no longer for those. */
#define OPTIONAL_SECONDS 20
#define UNLIMITED_SECONDS 86400
#define LAST_LOOK_SECONDS 10
/* An attempt that has run for this long should have saved. */
#define LONG_ATTEMPT_SECONDS 600

static bool decide(struct decision *d, enum next next, enum why why)
{
    d->next = next;
    d->why = why;
    return true;
}

static bool ask(struct decision *d, enum next question)
{
    return decide(d, question, WHY_NOTHING);
}

static bool stop(struct decision *d, enum why why)
{
    return decide(d, NEXT_STOP, why);
}

static bool wait_until(struct decision *d, int64_t date, enum why why)
{
    d->until = date;
    return decide(d, NEXT_WAIT, why);
}

static bool interrupt(struct decision *d, const struct situation *s)
{
    if (s->step.is_aborted)
        return wait_until(d, s->now + HEARTBEAT_SECONDS, WHY_NOTHING);
    return decide(d, NEXT_INTERRUPT, WHY_NOTHING);
}

/* For a question that we can do without. */
static bool has_waited_for(const struct situation *s, enum next question, int64_t seconds)
{
    return s->unanswered == question && !s->was_answered && s->waiting_since &&
           s->now - s->waiting_since >= seconds;
}

/* Requeues */

static bool wait_for_peers(struct decision *d, const struct situation *s)
{
    d->is_ready = !s->is_running;
    return wait_until(d, s->now + 1, WHY_PEERS);
}

static bool must_spare_peers(const struct situation *s)
{
    bool is_patient = !s->wished_at || s->now < s->wished_at + SAVE_SECONDS;

    return s->peers.are_busy && is_patient && !endings_is_out_of_time(s);
}

static bool may_requeue(const struct situation *s)
{
    return s->job.may_requeue && s->took_requeue != REPLY_NO;
}

static bool requeue(struct decision *d, const struct situation *s, enum wish wish)
{
    d->wish = wish;
    if (must_spare_peers(s))
        return wait_for_peers(d, s);
    d->is_ready = !s->is_running;
    /* Only Slurm's own requeue takes the mark off a job that it has begun to preempt. */
    if (s->job.state == JOB_IS_PREEMPTED && s->job.preemption.requeues_at_exit && s->script) {
        if (s->is_running && s->script_ended_at)
            return wait_until(d, s->now + 1, WHY_NOTHING);
        if (s->is_running)
            return interrupt(d, s);
        d->ends_script = true;
        return decide(d, NEXT_LEAVE, WHY_NOTHING);
    }
    if (s->peers.ask_first)
        return wait_for_peers(d, s);
    return ask(d, NEXT_REQUEUE);
}

/* Only another job can cause preemption, so it needs no count to keep it from looping. */
static bool continue_job(struct decision *d, const struct run *run, const struct situation *s)
{
    uint32_t allowed = s->request->settings.continues;

    if (!allowed || !may_requeue(s))
        return false;
    if (d->reason == REASON_PREEMPTED)
        return requeue(d, s, WISH_PREEMPTED);
    if (s->wish == WISH_NONE && saving_has_left_nothing(run, s))
        return false;
    return d->reason == REASON_TIME_LIMIT && saving_has_continuation(s) &&
           requeue(d, s, WISH_TIME_LIMIT);
}

/* Where the job cannot do without a bad node, it gets that node again, and the step avoids it. */
static bool exclude_nodes(struct decision *d, const struct situation *s)
{
    bool has_bad_nodes = d->bad.count || s->left_out->count;

    if (has_bad_nodes && s->answers.exclusion == EXCLUSION_UNANSWERED)
        return ask(d, NEXT_TEST_EXCLUSION);
    if (s->answers.has_excluded || (!has_bad_nodes && !s->given_back->count))
        return false;
    return ask(d, NEXT_EXCLUDE);
}

/* Checkpoints */

/* For the record and for the decisions after an attempt. Both can do without an answer. */
static bool look_at_last_save(struct decision *d, const struct situation *s)
{
    if (!s->last || !s->request->settings.checkpoint[0] || s->answers.knows_checkpoints ||
        s->was_interrupted || has_waited_for(s, NEXT_LOOK, 0))
        return false;
    d->until = s->now + LAST_LOOK_SECONDS;
    return ask(d, NEXT_LOOK);
}

/*
 * We wait until the checkpoints' file system answers, since an attempt that starts from nothing
 * would overwrite them.
 */
static void launch(struct decision *d, const struct run *run, const struct situation *s)
{
    bool has_checkpoints = s->request->settings.checkpoint[0];

    d->checkpoint = checkpoints_choose(&s->checkpoints, run);
    if (has_checkpoints && !s->answers.knows_checkpoints) {
        ask(d, NEXT_LOOK);
    } else if (has_checkpoints && run->needs_newer_than &&
               (!d->checkpoint || d->checkpoint->written_at < run->needs_newer_than)) {
        d->reason = REASON_TIME_LIMIT;
        stop(d, WHY_NOTHING_SAVED);
    } else {
        d->next = NEXT_LAUNCH;
    }
}

/* The same error at a later step, with a save between, is no sign that it would come for ever. */
static bool has_advanced(const struct run *run, const struct situation *s)
{
    const struct checkpoint *next = checkpoints_choose(&s->checkpoints, run);

    return (next && next->written_at > run->given_at) ||
           step_span_has_advanced(&s->last->steps, &run->steps);
}

/* The job */

static bool heed_people(struct decision *d, const struct situation *s)
{
    bool needs_limit = endings_exit_depends_on_limit(s) && s->job_age == JOB_HAS_NEWS &&
                       !s->was_interrupted && !has_waited_for(s, NEXT_ASK_JOB, 0);

    if (needs_limit)
        return ask(d, NEXT_ASK_JOB);
    if (endings_read_exit(s) == EXIT_IS_FINISHED && s->wish == WISH_NONE &&
        (!s->last->signal || s->job_age != JOB_HAS_NEWS)) {
        if (look_at_last_save(d, s))
            return true;
        d->reason = REASON_NONE;
        return stop(d, WHY_NOTHING);
    }
    if (!endings_run_is_cancelled(s))
        return false;
    d->reason = REASON_CANCELLED;
    if (s->is_running && s->was_interrupted)
        return wait_until(d, s->now + HEARTBEAT_SECONDS, WHY_NOTHING);
    if (s->is_running)
        return interrupt(d, s);
    return stop(d, WHY_INTERRUPTED);
}

static bool heed_refusals(struct decision *d, const struct situation *s)
{
    bool is_first_launch = !s->is_running && !s->last && !s->nodes.count && !s->retrying_since;

    if (s->job.state == JOB_UNKNOWN)
        return s->job.lacks_squeue && stop(d, WHY_NO_SQUEUE);
    if (!s->job.start && s->job.state != JOB_WAS_REQUEUED)
        return stop(d, WHY_NO_JOB);
    if (!is_first_launch || !s->request->settings.continues || s->job.may_requeue)
        return false;
    return stop(d, s->job.is_batch ? WHY_NO_REQUEUEABLE_JOB : WHY_NO_BATCH_JOB);
}

static bool heed_slurm(struct decision *d, const struct situation *s)
{
    bool follows_limit = s->request->settings.continues || !s->is_running;

    if (s->job_age == JOB_HAS_NEWS || (follows_limit && s->job_age >= ASK_SECONDS))
        return ask(d, NEXT_ASK_JOB);
    if (s->job.state == JOB_WAS_REQUEUED && exclude_nodes(d, s))
        return true;
    if (s->is_running)
        return false;
    if (s->job.state == JOB_WAS_REQUEUED)
        return decide(d, NEXT_LEAVE, WHY_NOTHING);
    return endings_job_is_cancelled(s) && stop(d, WHY_JOB_ENDS);
}

/* What a running step needs of us, whether or not it is part of a run. */
static bool serve_step(struct decision *d, const struct situation *s)
{
    if (s->step.has_last_call && s->step.has_programs && job_is_ending(&s->job))
        return decide(d, NEXT_CONCLUDE, WHY_NOTHING);
    /* The job ends with its script, so nothing would be left to record the attempt. */
    if (s->script_ended_at && s->job.state == JOB_RUNS)
        return interrupt(d, s);
    return s->step.needs_check && ask(d, NEXT_CHECK_NODES);
}

/* While an attempt runs, all that is left to us is a requeue at the last safe moment. */
static bool follow_attempt(struct decision *d, const struct run *run, const struct situation *s)
{
    int64_t last_moment = s->job.end - LIMIT_MARGIN_SECONDS;

    if (!s->is_running)
        return false;
    bool is_told_to_end =
        s->order == ORDER_STOP || (s->step.is_told_to_end && !s->step.request.signal);
    if (s->job.state != JOB_WAS_REQUEUED && !is_told_to_end && endings_is_out_of_time(s) &&
        continue_job(d, run, s))
        return true;
    d->until = s->now + HEARTBEAT_SECONDS;
    if (last_moment > s->now && last_moment < d->until)
        d->until = last_moment;
    return serve_step(d, s) || saving_follow(d, s) || decide(d, NEXT_WAIT, WHY_NOTHING);
}

/* The last attempt */

/*
 * Under proctrack/cgroup, a step that has gone has no process left. In any other case each node
 * must say that it has killed what had the attempt's tag. A lost node does that by itself.
 */
static void find_unclear(struct decision *d, const struct situation *s)
{
    const struct attempt *last = s->last;
    struct node_set lost = {0};

    if (!attempt_was_launched(last) || last->failed_to_start ||
        (s->answers.step_has_gone && s->request->has_cgroups && !last->lost[0]))
        return;
    node_set_add_list(&d->unclear, last->nodes);
    /* An srun that died has not said which nodes its step had. */
    if (!d->unclear.count)
        job_add_nodes(&d->unclear, &s->job);
    node_set_add_list(&lost, s->answers.has_swept ? last->lost : "");
    node_set_add_list(&lost, last->silent);
    node_set_remove_all(&d->unclear, &lost);
    node_set_remove_all(&d->unclear, &s->answers.nodes.down);
    node_set_remove_all(&d->unclear, &s->answers.swept);
    if (s->answers.has_swept)
        node_set_remove_all(&d->unclear, &d->bad);
    node_set_free(&lost);
}

/* Also where we then stop, so that the script's next command finds none of our processes. */
static bool look_at_nodes(struct decision *d, const struct situation *s)
{
    if (!s->last || !job_has_nodes(&s->job))
        return false;
    if (!s->answers.knows_nodes && !has_waited_for(s, NEXT_ASK_NODES, OPTIONAL_SECONDS))
        return ask(d, NEXT_ASK_NODES);
    /* A step on a node that nothing can reach stays listed for minutes. */
    bool may_wait = !s->last->lost[0] && !bad_nodes_has_down(s) && !endings_is_out_of_time(s) &&
                    s->now < s->last->end + OLD_STEP_SECONDS;
    if (s->last->step_id != NO_STEP && !s->answers.step_has_gone && may_wait)
        return ask(d, NEXT_ASK_STEP);
    find_unclear(d, s);
    return d->unclear.count && !s->answers.has_swept && !endings_is_out_of_time(s) &&
           ask(d, NEXT_SWEEP);
}

/* Under --no-kill, Slurm takes a failed node away and kills the step. Nobody has cancelled that. */
static bool heed_kill(struct decision *d, const struct situation *s)
{
    if (!s->last || s->last->stop != STOP_KILL || s->step.is_aborted || !job_has_nodes(&s->job))
        return false;
    if (bad_nodes_has_down(s)) {
        d->reason = REASON_NONE;
        return false;
    }
    d->reason = REASON_CANCELLED;
    return stop(d, WHY_KILLED);
}

static bool heed_stop(struct decision *d, const struct situation *s)
{
    if (s->order != ORDER_STOP && (d->reason != REASON_STOPPED || s->order == ORDER_RESTART))
        return false;
    d->reason = REASON_STOPPED;
    /* Under "set -e" our exit would end the job, and with it the other runs' saves. */
    if (s->peers.are_saving && must_spare_peers(s))
        return wait_for_peers(d, s);
    return stop(d, WHY_STOPPED);
}

/* We have ended the attempt ourselves, and not for its own fault. */
static bool is_free_restart(const struct situation *s)
{
    return s->order == ORDER_RESTART ||
           (s->step.request.asker == ASKED_BY_PEER && s->step.request.signal);
}

static bool heed_time(struct decision *d, const struct run *run, const struct situation *s)
{
    const struct attempt *last = s->last;

    if (d->reason != REASON_TIME_LIMIT && d->reason != REASON_PREEMPTED)
        return false;
    d->is_in_doubt = endings_read_exit(s) == EXIT_IS_IN_DOUBT;
    if (continue_job(d, run, s))
        return true;
    if (d->is_in_doubt) {
        d->reason = REASON_NONE;
        return stop(d, WHY_MAY_BE_EARLY);
    }
    /* A crash after the warning is restarted like any other, for the time that is left. */
    bool has_obeyed = last && (last->stop != STOP_NONE || last->outcome == OUTCOME_COMPLETED ||
                               s->step.request.signal);
    bool may_start = s->job.state == JOB_RUNS || (s->job.state == JOB_IS_PREEMPTED && !last);
    if (may_start && !has_obeyed && !s->script_ended_at)
        return false;
    /* Under "set -e" our exit would end the job, and with it the other runs' saves. */
    if (must_spare_peers(s) || s->peers.want_requeue)
        return wait_for_peers(d, s);
    if (saving_has_continuation(s) && saving_has_left_nothing(run, s))
        return stop(d, WHY_NOTHING_SAVED);
    if (s->request->settings.continues && may_requeue(s))
        return stop(d, WHY_NO_CONTINUES);
    return stop(d, WHY_NO_TIME);
}

/* A new allocation counts its steps anew, and has a controller of the plugin's own release. */
static bool requeue_for_steps(struct decision *d, const struct situation *s)
{
    if (!may_requeue(s) || s->requeues.for_restart >= s->request->settings.restarts)
        return stop(d, WHY_NO_MORE_STEPS);
    return requeue(d, s, WISH_RESTART);
}

/*
 * If srun refuses its options, it says so itself and we stop. But where the same command has worked
 * in an earlier attempt, the fault is Slurm's, and we try again.
 */
static bool heed_failed_launch(struct decision *d, const struct run *run, const struct situation *s)
{
    int64_t tried_for = s->retrying_since ? s->now - s->retrying_since : 0;

    if (!s->last || attempt_was_launched(s->last) || d->bad.count)
        return false;
    if (s->last->step_id == NO_STEP && run->attempts && !s->has_no_more_steps &&
        !s->answers.has_tried_step)
        return ask(d, NEXT_TRY_STEP);
    if (s->has_no_more_steps)
        return requeue_for_steps(d, s);
    if (s->last->step_id == NO_STEP) {
        bool slurm_was_away = s->unanswered == NEXT_ASK_JOB && s->waiting_since >= s->last->start;
        if (!run->attempts && !slurm_was_away)
            return stop(d, WHY_NOTHING);
        if (tried_for >= PATIENCE_SECONDS && !slurm_was_away)
            return stop(d, WHY_NO_STEP);
    }
    d->until = s->now + 1 + (tried_for < LONGEST_RETRY_SECONDS ? tried_for : LONGEST_RETRY_SECONDS);
    return decide(d, NEXT_RETRY, WHY_NOTHING);
}

static bool heed_ending(struct decision *d, const struct run *run, const struct situation *s)
{
    if (!s->last)
        return false;
    if (is_free_restart(s))
        return s->input_is_lost && stop(d, WHY_INPUT_IS_LOST);
    if (s->last->outcome == OUTCOME_COMPLETED)
        return stop(d, WHY_NOTHING);
    if (s->last->stop == STOP_SIGNAL)
        return stop(d, WHY_SIGNALLED);
    if (s->last->was_refused)
        return stop(d, WHY_REFUSED);
    if (s->input_is_lost)
        return stop(d, WHY_INPUT_IS_LOST);
    if (heed_failed_launch(d, run, s))
        return true;
    if (run->restarts < s->request->settings.restarts)
        return false;
    /* A crash after the warning has left the run as unfinished as the others are. */
    if (d->reason != REASON_NONE && (must_spare_peers(s) || s->peers.want_requeue))
        return wait_for_peers(d, s);
    return stop(d, WHY_NO_RESTARTS);
}

/* The next attempt */

static bool must_ask_for_spares(const struct situation *s)
{
    return !s->answers.knows_spares && !s->has_no_more_steps &&
           !has_waited_for(s, NEXT_FIND_SPARES, PATIENCE_SECONDS);
}

static bool has_spares(struct decision *d, const struct situation *s)
{
    d->spares_needed = bad_nodes_count_spares(s, &d->dropped);
    return d->spares_needed && s->answers.spares.count >= d->spares_needed;
}

/* A node that lacks a mount gives the same error each time too, so one spare gets one try. */
static bool heed_same_error(struct decision *d, const struct run *run, const struct situation *s)
{
    if (!s->last || d->bad.count || is_free_restart(s))
        return false;
    if (d->given_back.count && bad_nodes_failed_early(s->last))
        return stop(d, WHY_FOLLOWED_RANK);
    if (!bad_nodes_error_repeats(run, s->last) || has_advanced(run, s))
        return false;
    bool has_trained = s->last->made_progress || s->last->steps.series;
    if (!has_trained && !run->has_fallen_back && s->last->kind != FAULT_MEMORY &&
        checkpoints_find_older(&s->checkpoints, run)) {
        d->falls_back = true;
        return false;
    }
    /* A batch that was too large for one node's memory need not come again. */
    if (s->last->kind == FAULT_MEMORY)
        return !bad_nodes_are_few(s->last->blamed, s->last) && stop(d, WHY_SAME_ERROR);
    node_set_add_list(&d->dropped, s->last->blamed);
    if (d->dropped.count == 1 && run->erring.count == 1 && !s->last->has_common_error &&
        node_set_has(&run->erring, d->dropped.names[0])) {
        d->why_dropped = WHY_ONLY_ONE_WITH_ERROR;
        if (has_spares(d, s)) {
            node_set_add_all(&d->bad, &d->dropped);
            return false;
        }
        if (must_ask_for_spares(s))
            return ask(d, NEXT_FIND_SPARES);
    }
    return stop(d, WHY_SAME_ERROR);
}

static bool requeue_without_nodes(struct decision *d, const struct situation *s)
{
    enum why obstacle = WHY_NOTHING;

    /* The other runs may train for hours yet, which is too long to idle on a suspicion. */
    if (!d->bad.count && must_spare_peers(s))
        return false;
    if (!may_requeue(s))
        obstacle = WHY_NO_REQUEUE;
    else if (s->requeues.for_restart >= s->request->settings.restarts)
        obstacle = WHY_TOO_MANY_REQUEUES;
    else if (d->bad.count && s->answers.exclusion == EXCLUSION_UNANSWERED)
        return ask(d, NEXT_TEST_EXCLUSION);
    else if (s->answers.exclusion == EXCLUSION_IMPOSSIBLE)
        obstacle = WHY_NO_OTHER_NODES;
    else if (s->answers.exclusion == EXCLUSION_UNTESTED)
        obstacle = WHY_EXCLUSION_UNTESTED;
    if (obstacle == WHY_NOTHING)
        return requeue(d, s, WISH_RESTART);
    return d->bad.count && stop(d, obstacle);
}

/* Spares replace all doubtful nodes if there are enough. Only a bad one is worth a requeue. */
static bool replace_nodes(struct decision *d, const struct situation *s)
{
    bad_nodes_drop_doubtful(d, s);
    if (!d->dropped.count || has_spares(d, s))
        return false;
    if (d->spares_needed && must_ask_for_spares(s))
        return ask(d, NEXT_FIND_SPARES);
    bad_nodes_drop_bad(d, s);
    if (d->dropped.count && has_spares(d, s))
        return false;
    if (d->dropped.count && requeue_without_nodes(d, s))
        return true;
    node_set_free(&d->dropped);
    d->spares_needed = 0;
    return false;
}

/* Two attempts must never write one checkpoint. */
static bool await_last_processes(struct decision *d, const struct situation *s)
{
    if (!s->last)
        return false;
    int64_t safe_at = s->last->end + (s->last->wait_ms + 999) / 1000;
    if (d->unclear.count)
        return ask(d, NEXT_SWEEP);
    if ((s->last->silent[0] || bad_nodes_has_down(s)) && s->now < safe_at)
        return wait_until(d, safe_at, WHY_SELF_KILL);
    return s->srun_lives && wait_until(d, s->now + HEARTBEAT_SECONDS, WHY_NOTHING);
}

/* An attempt that has trained has shown that starting is not the trouble. */
static bool failed_quickly(const struct attempt *attempt)
{
    return bad_nodes_failed_early(attempt) && (!attempt->made_progress || attempt->is_outage);
}

static uint32_t find_delay(const struct run *run, const struct attempt *last)
{
    uint32_t delay = FIRST_DELAY_SECONDS;

    if (!failed_quickly(last) || !run->quick_failures)
        return 0;
    for (uint32_t i = 1; i < run->quick_failures && delay < LONGEST_DELAY_SECONDS; i++)
        delay *= 2;
    return delay < LONGEST_DELAY_SECONDS ? delay : LONGEST_DELAY_SECONDS;
}

static void go_on(struct decision *d, const struct run *run, const struct situation *s)
{
    /* From here on it is the failure that has ended the attempt, and not a warning before it. */
    if (!is_free_restart(s) || !s->last)
        d->reason = REASON_NONE;
    if (heed_same_error(d, run, s) || replace_nodes(d, s))
        return;
    if (s->has_no_more_steps) {
        requeue_for_steps(d, s);
        return;
    }
    if (s->peers.want_requeue) {
        wait_for_peers(d, s);
        return;
    }
    if (await_last_processes(d, s))
        return;
    if (!s->last && s->now < s->not_before && s->order != ORDER_RESTART) {
        wait_until(d, s->not_before, WHY_NOTHING);
        return;
    }
    if (!s->last) {
        launch(d, run, s);
        return;
    }
    decide(d, NEXT_RESTART, is_free_restart(s) ? WHY_ASKED : WHY_NOTHING);
    if (!d->dropped.count && !is_free_restart(s))
        d->delay = find_delay(run, s->last);
    /* The tasks wait, so that scancel and Slurm's warning find a step. These never got that far. */
    if (s->last->failed_to_start)
        d->until = s->now + d->delay;
}

/* A question is asked again for as long as the job has time, and we have. */
static bool must_give_up(const struct decision *d, const struct situation *s)
{
    int64_t killed_at = endings_kill_time(s);

    if (d->next != s->unanswered || s->was_answered || !s->waiting_since ||
        !next_is_question(d->next))
        return false;
    if (killed_at)
        return s->now >= killed_at - 1;
    if (s->is_running)
        return false;
    if (!s->job.end)
        return s->now >= s->waiting_since + UNLIMITED_SECONDS;
    return s->now >= s->job.end + OVERTIME_SECONDS && s->now >= s->waiting_since + OVERTIME_SECONDS;
}

/* Unfinished is never success. */
static int find_exit_code(const struct decision *d, const struct situation *s)
{
    if (d->reason == REASON_TIME_LIMIT || d->reason == REASON_PREEMPTED ||
        d->reason == REASON_STOPPED)
        return EXIT_UNFINISHED;
    if (s->last && s->last->exit_code)
        return s->last->exit_code;
    if (s->last && d->reason == REASON_NONE &&
        (d->why == WHY_NOTHING || d->why == WHY_MAY_BE_EARLY))
        return EXIT_SUCCESS;
    if (d->reason == REASON_CANCELLED && d->why != WHY_NO_JOB)
        return 128 + SIGTERM;
    return EXIT_FAILURE;
}

static bool needs_fresh_answer(const struct decision *d)
{
    return d->next == NEXT_REQUEUE || d->next == NEXT_LAUNCH || d->next == NEXT_RESTART ||
           d->ends_script;
}

/* A plain step can do without Slurm's answer, so it asks once, and not when the user is waiting. */
static struct decision decide_for_plain_step(const struct situation *s)
{
    struct decision d = {0};
    bool was_interrupted = s->was_interrupted || (s->last && s->last->signal == SIGINT);

    if (s->job_age == JOB_HAS_NEWS && !was_interrupted && !has_waited_for(s, NEXT_ASK_JOB, 0))
        ask(&d, NEXT_ASK_JOB);
    else if (s->is_running && !serve_step(&d, s))
        wait_until(&d, s->now + HEARTBEAT_SECONDS, WHY_NOTHING);
    else if (s->last)
        d = (struct decision){
            .next = NEXT_STOP, .reason = endings_find_reason(s), .exit_code = s->last->exit_code};
    return d;
}

/* A save that the ranks were writing stops when the first of them is in trouble. */
static int64_t find_death(const struct run *run, const struct attempt *attempt)
{
    if (!attempt || !attempt_was_launched(attempt) || attempt->failed_to_start)
        return run->died_at;
    if (attempt->outcome == OUTCOME_COMPLETED)
        return 0;
    int64_t date = attempt->failed_at ? attempt->failed_at : attempt->end;
    if (attempt->last_step_at && attempt->last_step_at < date)
        date = attempt->last_step_at;
    return date * 1000;
}

struct decision policy_decide(const struct run *so_far, const struct situation *s)
{
    struct run with_death = *so_far;
    const struct run *run = &with_death;

    if (!s->is_run)
        return decide_for_plain_step(s);
    with_death.died_at = find_death(so_far, s->last);
    struct decision d = {.reason = endings_find_reason(s)};
    bad_nodes_find(&d, run, s);
    if (!(heed_people(&d, s) || heed_refusals(&d, s) || heed_slurm(&d, s) ||
          follow_attempt(&d, run, s) || look_at_nodes(&d, s) || look_at_last_save(&d, s) ||
          heed_kill(&d, s) || heed_stop(&d, s) || heed_time(&d, run, s) || heed_ending(&d, run, s)))
        go_on(&d, run, s);
    /* The job may have been cancelled, or given more time, since we asked. */
    if (needs_fresh_answer(&d) && s->job_age > 1) {
        d.wish = s->wish;
        d.ends_script = false;
        ask(&d, NEXT_ASK_JOB);
    }
    if (must_give_up(&d, s) && s->is_running)
        interrupt(&d, s);
    else if (must_give_up(&d, s))
        stop(&d, WHY_NO_ANSWER);
    /* Slurm may yet carry out a requeue that we have asked for, and the journal must count it. */
    bool keeps_wish = next_is_question(d.next) || d.next == NEXT_LEAVE || s->step.is_aborted ||
                      s->took_requeue == REPLY_YES;
    if (d.wish == WISH_NONE && keeps_wish)
        d.wish = s->wish;
    d.exit_code = find_exit_code(&d, s);
    return d;
}

void policy_remember(struct run *run, const struct situation *s, const struct decision *d)
{
    const struct attempt *last = s->last;
    bool is_restart = (d->next == NEXT_RESTART && d->why != WHY_ASKED) ||
                      (d->next == NEXT_LEAVE && d->wish == WISH_RESTART);

    run->attempts++;
    if (!last)
        return;
    run->died_at = find_death(run, last);
    run->starts += last->step_id != NO_STEP;
    run->restarts += is_restart;
    run->restarts_in_place += d->next == NEXT_RESTART;
    if (is_restart && failed_quickly(last))
        run->quick_failures++;
    else
        run->quick_failures = 0;
    if (last->steps.series) {
        run->steps = last->steps;
        run->has_run_long =
            last->end - last->start >= LONG_ATTEMPT_SECONDS || d->reason == REASON_TIME_LIMIT;
    }
    if (d->falls_back) {
        run->given_at = checkpoints_find_older(&s->checkpoints, run)->written_at;
        run->has_fallen_back = 1;
    }
    bad_nodes_remember(run, s, d);
}
