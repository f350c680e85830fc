#include "run/parent.h"

#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/random.h>

#include "record/notify.h"
#include "run/bad_nodes.h"
#include "run/explain.h"
#include "run/job_output.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"
#include "watch/step/conclusion.h"

#define FIRST_PAUSE_MS 20
#define LONGEST_PAUSE_MS 10000
/* A wait that is longer than this gets a line. */
#define QUIET_MS 3000
/* Slurm begins to end a requeued job within this time. */
#define REQUEUE_MS 60000

static bool has_journal(const struct parent *parent)
{
    return parent->journal.attempts;
}

static void read_journal(struct parent *parent)
{
    struct situation *s = &parent->situation;

    if (has_journal(parent)) {
        journal_lock(&parent->journal);
    } else if (job_has_nodes(&s->job)) {
        journal_open(&parent->journal, &s->job);
        journal_resume(&parent->journal, &parent->run);
        s->requeues = journal_count_requeues(&parent->journal);
    }
    s->peers = journal_find_peers(&parent->journal, &parent->run);
}

static enum stage find_stage(const struct situation *s, const struct decision *d)
{
    if (d->next >= NEXT_RESTART)
        return STAGE_CLOSED;
    if (d->is_ready)
        return STAGE_WAITS;
    if (s->last && d->next != NEXT_RETRY)
        return STAGE_ENDED;
    return STAGE_RUNS;
}

/* The record that the attempt gets if nothing more happens. */
static void write_attempt(struct parent *parent, const struct decision *d)
{
    static const enum sequel sequels[NEXT_STOP + 1] = {
        [NEXT_RESTART] = SEQUEL_RESTART, [NEXT_LEAVE] = SEQUEL_REQUEUE};
    const struct situation *s = &parent->situation;
    struct node_set suspects = {0};
    struct record record = {.attempt = &parent->attempt,
                            .details = buf_text(&parent->details),
                            .run = parent->run.id,
                            .restarts = parent->run.restarts,
                            .requeues = s->job.requeues,
                            .slurm_name = s->job.name,
                            .left_out = s->left_out,
                            .suspects = &suspects,
                            .reason = d->reason,
                            .next = sequels[d->next]};
    struct journal_entry entry = {.run = &parent->run,
                                  .number = parent->run.attempts,
                                  .restarts_allowed = parent->request.settings.restarts,
                                  .stage = find_stage(s, d),
                                  .wish = d->wish,
                                  .ends_run = d->next == NEXT_STOP && d->reason == REASON_NONE,
                                  .record = &record};

    bad_nodes_add_suspects(&suspects, &parent->run, &parent->attempt);
    if (entry.stage == STAGE_CLOSED && !parent->attempt.end)
        conclude_without_srun(&parent->attempt, d->exit_code);
    if (d->next == NEXT_STOP)
        parent->attempt.exit_code = (uint32_t)d->exit_code;
    /* srun has refused its options, or its tasks are no ranks, such as the daemons of mpirun. */
    if (entry.stage == STAGE_CLOSED && !entry.number && parent->attempt.step_id == NO_STEP)
        entry.record = NULL;
    if (entry.stage == STAGE_CLOSED)
        policy_remember(&parent->run, s, d);
    if (has_journal(parent)) {
        journal_put_attempt(&parent->journal, &entry);
        journal_write_records(&parent->journal, d->next >= NEXT_LEAVE);
    }
    if (entry.stage == STAGE_CLOSED && (entry.record || d->exit_code))
        notify_of_attempt(parent->request.settings.notify, &record, buf_text(&parent->last_line));
    node_set_free(&suspects);
}

static void begin_attempt(struct parent *parent)
{
    struct attempt *attempt = &parent->attempt;

    /* The labels and the files stay, for the record of an srun that makes no step. */
    memset(&attempt->end, 0, sizeof *attempt - offsetof(struct attempt, end));
    attempt->step_id = NO_STEP;
    attempt->start = (uint32_t)parent->situation.now;
    buf_free(&parent->details);
    parent->situation.last = NULL;
    questions_forget(&parent->situation.answers);
}

static void use_spares(struct situation *s, const struct decision *d)
{
    node_set_remove_all(&s->nodes, &d->dropped);
    node_set_keep_first(&s->answers.spares, d->spares_needed);
    node_set_add_all(&s->nodes, &s->answers.spares);
}

static void prepare_next_launch(struct parent *parent, const struct decision *d)
{
    struct situation *s = &parent->situation;

    parent->plan.overlaps |= s->last->step_id != NO_STEP && !s->answers.step_has_gone;
    s->not_before = d->until;
    if (d->next == NEXT_RETRY && !s->retrying_since)
        s->retrying_since = s->now;
    if (d->next == NEXT_RESTART) {
        parent->plan.delay = d->until ? 0 : d->delay;
        s->retrying_since = 0;
        use_spares(s, d);
    }
    if (attempt_was_launched(s->last))
        parent->plan.tasks = s->last->tasks;
    begin_attempt(parent);
}

/* The journal is locked from what the policy reads to what it decides, so no run overtakes another.
 */
static struct decision decide(struct parent *parent, struct buf *line)
{
    struct situation *s = &parent->situation;

    child_pause(parent, 0);
    s->now = clock_date();
    read_journal(parent);
    struct decision d = policy_decide(&parent->run, s);
    explain_decision(line, &parent->run, s, &d);
    if (has_journal(parent)) {
        journal_put_nodes(&parent->journal, &s->answers.bad_spares, &d.given_back);
        if (d.next >= NEXT_RESTART || d.wish != WISH_NONE)
            journal_put_nodes(&parent->journal, &d.bad, &d.given_back);
    }
    if (line->len || d.next == NEXT_STOP || d.next == NEXT_LAUNCH) {
        buf_truncate(&parent->last_line, 0);
        buf_puts(&parent->last_line, buf_text(line));
    }
    write_attempt(parent, &d);
    s->wish = d.wish;
    if (d.next == NEXT_RESTART || d.next == NEXT_RETRY) {
        prepare_next_launch(parent, &d);
        write_attempt(parent, &(struct decision){.next = NEXT_LAUNCH});
    }
    if (has_journal(parent))
        journal_unlock(&parent->journal);
    return d;
}

/* Left to itself, Slurm might choose other nodes of the job, and a bad one among them. */
static void plan_nodes(struct parent *parent)
{
    const struct situation *s = &parent->situation;
    struct attempt_plan *plan = &parent->plan;
    struct node_set all = {0};

    job_add_nodes(&all, &s->job);
    bool may_choose = !parent->request.has_fixed_nodes && !parent->attempt.is_heterogeneous;
    bool has_choice = all.count > s->nodes.count || s->left_out->count;
    if (may_choose && has_choice && s->nodes.count && s->nodes.count == s->node_count) {
        node_set_copy_text(plan->nodes, sizeof plan->nodes, &s->nodes);
        node_set_free(&all);
        node_set_add_all(&all, s->left_out);
        node_set_remove_all(&all, &s->nodes);
        node_set_copy_text(plan->left_out, sizeof plan->left_out, &all);
    }
    node_set_free(&all);
}

static void launch(struct parent *parent, const struct decision *d)
{
    struct situation *s = &parent->situation;
    struct attempt_plan *plan = &parent->plan;

    use_spares(s, d);
    plan_nodes(parent);
    plan->restarts = parent->run.restarts;
    plan->requeues = s->job.requeues;
    plan->is_later = parent->run.attempts || plan->requeues;
    if (getrandom(&plan->tag, sizeof plan->tag, GRND_NONBLOCK) < 0)
        plan->tag += (uint32_t)clock_now();
    plan->tag |= 1U;
    begin_attempt(parent);
    s->was_warned = s->step_is_told_to_end = false;
    child_start(parent);
}

/* Pauses for that long, or with -1 ever longer, and says so once the same wait has gone on. */
static void pause_for(struct parent *parent, const struct decision *d, int64_t milliseconds)
{
    struct buf line = {0};

    if (parent->wait.next != d->next || parent->wait.why != d->why || !parent->wait.began) {
        parent->wait.next = d->next;
        parent->wait.why = d->why;
        parent->wait.began = clock_now();
        parent->wait.is_told = false;
    }
    int64_t waited = clock_now() - parent->wait.began;
    if (milliseconds < 0)
        milliseconds =
            FIRST_PAUSE_MS + (waited / 2 < LONGEST_PAUSE_MS ? waited / 2 : LONGEST_PAUSE_MS);
    if (!parent->wait.is_told && waited + milliseconds >= QUIET_MS) {
        parent->wait.is_told = true;
        explain_wait(&line, d);
        log_lines(LOG_ERROR, &line);
    }
    /* Slurm is about to kill us, so the policy must soon have its say again. */
    bool is_ending = parent->situation.terminated_at || parent->situation.script_ended_at;
    child_pause(parent, (int)(is_ending && milliseconds > 500 ? 500 : milliseconds));
}

static void ask(struct parent *parent, const struct decision *question)
{
    struct situation *s = &parent->situation;

    if (questions_answer(parent, question)) {
        if (parent->wait.next == question->next)
            parent->wait.began = 0;
        return;
    }
    if (s->unanswered != question->next || !s->waiting_since || !parent->wait.began)
        s->waiting_since = clock_date();
    s->unanswered = question->next;
    pause_for(parent, question, -1);
    /* Slurm may since have given up the node that does not answer. */
    if (question->next == NEXT_SWEEP || question->next == NEXT_FIND_SPARES)
        s->answers.knows_nodes = false;
}

/* If we ended before the script does, it would go on to its next line. */
static void await_end(struct parent *parent, bool of_script)
{
    const struct situation *s = &parent->situation;
    int64_t deadline = clock_now() + REQUEUE_MS + parent->request.kill_wait * 1000LL;

    while ((s->srun_lives || (of_script && !s->script_ended_at)) && clock_now() < deadline)
        child_pause(parent, (int)(deadline - clock_now()));
}

static void leave(struct parent *parent, const struct decision *d)
{
    job_output_keep(parent->run.attempts - 1);
    if (d->ends_script)
        child_end_script(parent);
    notify_finish();
    await_end(parent, parent->situation.is_in_script);
    job_output_keep(parent->run.attempts - 1);
}

int parent_run(struct parent *parent)
{
    struct situation *s = &parent->situation;

    s->request = &parent->request;
    s->job.id = parent->request.job_id;
    s->job_age = JOB_HAS_NEWS;
    s->node_count = parent->request.node_count;
    s->left_out = &parent->journal.left_out;
    s->given_back = &parent->journal.given_back;
    s->now = clock_date();
    begin_attempt(parent);
    for (;;) {
        struct buf line = {0};
        struct decision d = decide(parent, &line);
        log_lines(LOG_ERROR, &line);
        if (d.next == NEXT_WAIT)
            pause_for(parent, &d, (d.until - s->now) * 1000);
        else if (d.next == NEXT_LAUNCH)
            launch(parent, &d);
        else if (d.next == NEXT_INTERRUPT)
            child_interrupt(parent);
        else if (d.next < NEXT_WAIT)
            ask(parent, &d);
        if (d.next != NEXT_ASK_JOB && s->job_age != JOB_HAS_NEWS)
            s->job_age = clock_date() - parent->asked_at;
        decision_free(&d);
        if (d.next == NEXT_LEAVE) {
            leave(parent, &d);
            return 128 + SIGTERM;
        }
        if (d.next == NEXT_STOP) {
            finish_run(parent);
            notify_finish();
            await_end(parent, false);
            return d.exit_code;
        }
    }
}
