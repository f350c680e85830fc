#include "run/attempts.h"

#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/random.h>

#include "record/notify.h"
#include "run/closing.h"
#include "run/explain.h"
#include "run/job_output.h"
#include "run/keeper.h"
#include "run/loop.h"
#include "run/order.h"
#include "run/questions.h"
#include "run/saving.h"
#include "run/step.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

#define FIRST_PAUSE_MS 20
#define URGENT_PAUSE_MS 500
#define LONGEST_PAUSE_MS 10000
/* A wait that is longer than this gets a line. */
#define QUIET_MS 3000
/* Slurm begins to end a requeued job within this time. */
#define REQUEUE_MS 60000

#define SUMMARY_LINES 15U

/* The present wait, which gets one line once it has gone on for a while. */
struct wait {
    enum next next;
    enum why why;
    int64_t began;
    bool is_told;
};

static bool has_journal(const struct controller *c)
{
    return c->journal.attempts;
}

static void read_journal(struct controller *c)
{
    struct situation *s = &c->situation;

    if (has_journal(c)) {
        journal_lock(&c->journal, JOURNAL_WAIT_BRIEFLY);
    } else if (s->is_run && job_has_nodes(&s->job)) {
        journal_open(&c->journal, &s->job, true);
        journal_close_orphans(&c->journal);
        journal_resume(&c->journal, &c->run);
        s->requeues = journal_count_requeues(&c->journal);
    }
    s->peers = journal_find_peers(&c->journal, &c->run);
}

static void use_spares(struct situation *s, const struct decision *d)
{
    node_set_remove_all(&s->nodes, &d->dropped);
    node_set_keep_first(&s->answers.spares, d->spares_needed);
    node_set_add_all(&s->nodes, &s->answers.spares);
}

static void prepare_next_launch(struct controller *c, const struct decision *d)
{
    struct situation *s = &c->situation;

    c->plan.overlaps |= s->last->step_id != NO_STEP && !s->answers.step_has_gone;
    s->not_before = d->until;
    if (d->next == NEXT_RETRY && !s->retrying_since)
        s->retrying_since = s->now;
    if (d->next == NEXT_RESTART) {
        c->plan.delay = d->until ? 0 : d->delay;
        s->retrying_since = 0;
        use_spares(s, d);
    }
    if (attempt_was_launched(s->last))
        c->plan.tasks = s->last->tasks;
    step_expect(c);
}

/*
 * The journal is locked from what the policy reads to what it decides, so no run overtakes another.
 */
static struct decision decide(struct closing *closing, struct controller *c)
{
    struct situation *s = &c->situation;
    struct buf line = {0};

    loop_pause(c, 0);
    read_journal(c);
    if (!s->is_running)
        order_answer(c, &s->step.request);
    s->now = clock_date();
    struct decision d = policy_decide(&c->run, s);
    explain_decision(&line, &c->run, s, &d);
    if (has_journal(c)) {
        journal_put_nodes(&c->journal, &s->answers.bad_spares, &d.given_back);
        if (next_closes_attempt(d.next) || d.wish != WISH_NONE)
            journal_put_nodes(&c->journal, &d.bad, &d.given_back);
    }
    if (line.len || d.next == NEXT_STOP || d.next == NEXT_LAUNCH) {
        buf_truncate(&closing->line, 0);
        buf_puts(&closing->line, buf_text(&line));
    }
    bool is_new_wish = d.wish != WISH_NONE && s->wish == WISH_NONE;
    if (is_new_wish && d.wish == WISH_TIME_LIMIT && saving_has_had_most_time(s) && !d.is_in_doubt)
        c->run.needs_newer_than = s->first_launch_at * 1000;
    closing_write_attempt(closing, c, &d);
    s->wish = d.wish;
    if (is_new_wish || d.wish == WISH_NONE)
        s->wished_at = is_new_wish ? s->now : 0;
    if (d.next == NEXT_RESTART || d.next == NEXT_RETRY) {
        prepare_next_launch(c, &d);
        closing_write_attempt(closing, c, &(struct decision){.next = NEXT_LAUNCH});
    }
    if (has_journal(c))
        journal_unlock(&c->journal);
    c->owes_wake_up |= is_new_wish;
    if (c->owes_wake_up && !c->journal.access.is_late) {
        c->owes_wake_up = false;
        if (s->peers.are_busy)
            order_wake_runs(c->request.job_id);
    }
    log_lines(LOG_ERROR, &line);
    return d;
}

/* Left to itself, Slurm might choose other nodes of the job, and a bad one among them. */
static void plan_nodes(struct controller *c)
{
    const struct situation *s = &c->situation;
    struct attempt_plan *plan = &c->plan;
    struct node_set all = {0};

    job_add_nodes(&all, &s->job);
    bool may_choose = !c->request.has_fixed_nodes && !c->step.attempt.is_heterogeneous;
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

static void launch(struct controller *c, const struct decision *d)
{
    struct situation *s = &c->situation;
    struct attempt_plan *plan = &c->plan;
    struct buf line = {0};

    use_spares(s, d);
    plan_nodes(c);
    explain_checkpoint(&line, s, d);
    log_lines(LOG_NOTICE, &line);
    TEXT_COPY(c->checkpoint, d->checkpoint ? d->checkpoint->path : "");
    checkpoints_give(&c->run, &s->checkpoints, d->checkpoint);
    c->run.needs_newer_than = 0;
    s->order = ORDER_NONE;
    if (!s->first_launch_at)
        s->first_launch_at = clock_date();
    plan->starts = c->run.starts;
    plan->restart_count = s->job.requeues + c->run.restarts_in_place;
    plan->restarts = c->run.restarts;
    plan->requeues = s->job.requeues;
    plan->is_later = c->run.attempts || plan->requeues;
    if (getrandom(&plan->tag, sizeof plan->tag, GRND_NONBLOCK) < 0)
        plan->tag += (uint32_t)clock_now();
    plan->tag |= 1U;
    TEXT_COPY(plan->release, PACKAGE_VERSION);
    step_expect(c);
    s->was_warned = false;
    s->is_running = s->srun_lives = true;
    loop_launch(c);
    plan->signal = 0;
}

/* Pauses for that long, or with -1 ever longer, and says so once the same wait has gone on. */
static void pause_for(struct controller *c, struct wait *wait, const struct decision *d,
                      int64_t milliseconds)
{
    struct buf line = {0};

    if (wait->next != d->next || wait->why != d->why || !wait->began) {
        wait->next = d->next;
        wait->why = d->why;
        wait->began = clock_now();
        wait->is_told = false;
    }
    int64_t waited = clock_now() - wait->began;
    if (milliseconds < 0)
        milliseconds =
            FIRST_PAUSE_MS + (waited / 2 < LONGEST_PAUSE_MS ? waited / 2 : LONGEST_PAUSE_MS);
    if (!wait->is_told && waited + milliseconds >= QUIET_MS) {
        wait->is_told = true;
        explain_wait(&line, d);
        log_lines(LOG_ERROR, &line);
    }
    /* The policy must soon have its say again if Slurm is about to kill us, or news is overdue. */
    bool is_ending = c->situation.terminated_at || c->situation.script_ended_at;
    if ((is_ending || c->journal.access.is_late) && milliseconds > URGENT_PAUSE_MS)
        milliseconds = URGENT_PAUSE_MS;
    loop_pause(c, (int)milliseconds);
}

static void ask(struct controller *c, struct wait *wait, const struct decision *question)
{
    struct situation *s = &c->situation;
    int64_t began = clock_now();

    c->is_asking = true;
    bool has_answer = questions_answer(c, question);
    c->is_asking = false;
    if (has_answer) {
        s->was_answered |= s->unanswered == question->next;
        if (wait->next == question->next)
            wait->began = 0;
        return;
    }
    if (s->unanswered != question->next || !s->waiting_since || s->was_answered)
        s->waiting_since = clock_date();
    s->unanswered = question->next;
    s->was_answered = false;
    /* The time in which the question hung is part of the wait. */
    if (wait->next != question->next || !wait->began)
        *wait = (struct wait){.next = question->next, .began = began};
    if (s->is_run && !s->was_interrupted)
        pause_for(c, wait, question, -1);
    /* Slurm may since have given up the node that does not answer. */
    if (question->next == NEXT_SWEEP || question->next == NEXT_FIND_SPARES)
        s->answers.knows_nodes = false;
}

/* If we ended before the script does, it would go on to its next line. */
static void await_end(struct controller *c, bool of_script)
{
    const struct situation *s = &c->situation;
    int64_t deadline = clock_now() + REQUEUE_MS + c->request.kill_wait * 1000LL;

    while ((s->srun_lives || (of_script && !s->script_ended_at)) && clock_now() < deadline)
        loop_pause(c, (int)(deadline - clock_now()));
}

static void write_summary(const struct controller *c)
{
    struct account account;
    struct buf text = {0};

    journal_make_account(&account, &c->journal, c->run.id);
    if (account.count > 1)
        account_write(&text, &account, SUMMARY_LINES);
    log_lines(LOG_NOTICE, &text);
    account_free(&account);
}

static int leave(const struct closing *closing, struct controller *c, const struct decision *d)
{
    journal_write_records(&c->journal, REPORT_TRY_LAST);
    job_output_keep(c->run.attempts - 1);
    keeper_tell(
        &(struct line_end){.brief = {.job_id = c->request.job_id, .script = c->situation.script},
                           .has_failed = true,
                           .has_told = closing->end.has_told},
        NULL);
    if (d->ends_script)
        loop_end_script(c);
    journal_free(&c->journal);
    notify_finish();
    await_end(c, c->situation.script);
    job_output_keep(c->run.attempts - 1);
    return 128 + SIGTERM;
}

static int stop(const struct closing *closing, struct controller *c, const struct decision *d)
{
    struct situation *s = &c->situation;

    if (has_journal(c))
        journal_write_records(&c->journal, REPORT_TRY_LAST);
    else if (closing->record)
        reports_write(c->files, closing->record, REPORT_TRY_HURRIED);
    write_summary(c);
    /* The script's later lines need the journal, and the script may yet requeue the job itself. */
    bool has_keeper = keeper_tell(&closing->end, closing->record);
    bool may_be_requeued = s->job.may_requeue && (s->script_ended_at || s->terminated_at);
    if (has_journal(c) && !has_keeper && !may_be_requeued)
        journal_finish(&c->journal);
    else if (has_journal(c) && !has_keeper && job_ask(&s->job))
        keeper_settle_journal(&c->journal, &s->job);
    journal_free(&c->journal);
    notify_finish();
    while (!s->is_run && s->srun_lives && !loop_release_srun(d->exit_code))
        loop_pause(c, LONGEST_PAUSE_MS);
    if (s->is_run)
        await_end(c, false);
    return d->exit_code;
}

static void ask_to_save(struct controller *c, const struct decision *d)
{
    struct situation *s = &c->situation;
    bool is_sent =
        d->request.at == s->step.request.at && d->request.signal == s->step.request.signal;

    /* That SIGTERM was the job's warning, which is now the ranks' to deal with. */
    if (d->request.asker == ASKED_FOR_LIMIT && !d->request.deadline)
        s->terminated_at = 0;
    s->step.request = d->request;
    c->step.monitor.signal_to_send = d->request.signal;
    if (d->request.signal && !is_sent && s->step.has_programs)
        loop_send(c, ACTION_SIGNAL);
    if (d->request.asker == ASKED_BY_USER)
        order_answer(c, &d->request);
}

static void tell_of_no_checkpoint(struct controller *c)
{
    struct buf text = {0};

    c->situation.has_told_of_no_checkpoint = true;
    explain_no_checkpoint(&text, &c->situation);
    step_tell_finding(c, "no-checkpoint", &text);
}

static void carry_out(struct controller *c, struct wait *wait, const struct decision *d)
{
    struct situation *s = &c->situation;

    if (d->next == NEXT_WAIT) {
        /*
         * The last attempt's record waits until now, so that a slow disk does not delay the next.
         */
        journal_write_records(&c->journal, REPORT_TRY_EARLY);
        pause_for(c, wait, d, d->until > clock_date() ? (d->until - clock_date()) * 1000 : 0);
    } else if (d->next == NEXT_LAUNCH) {
        launch(c, d);
    } else if (d->next == NEXT_ASK_RANKS) {
        step_expect_handlers(c);
        loop_send(c, ACTION_ASK_HANDLERS);
    } else if (d->next == NEXT_ASK_TO_SAVE) {
        ask_to_save(c, d);
    } else if (d->next == NEXT_REFUSE_ORDER) {
        order_answer(c, NULL);
    } else if (d->next == NEXT_TELL_NO_CHECKPOINT) {
        tell_of_no_checkpoint(c);
    } else if (d->next == NEXT_INTERRUPT) {
        loop_interrupt(c);
    } else if (d->next == NEXT_CONCLUDE) {
        loop_conclude(c);
    } else if (next_is_question(d->next)) {
        ask(c, wait, d);
    }
    if (d->next != NEXT_ASK_JOB && s->job_age != JOB_HAS_NEWS)
        s->job_age = clock_date() - c->asked_at;
}

int attempts_run(struct controller *c)
{
    struct situation *s = &c->situation;
    struct closing closing = {0};
    struct wait wait = {0};

    s->request = &c->request;
    s->job.id = c->request.job_id;
    s->node_count = c->request.node_count;
    s->left_out = &c->journal.left_out;
    s->given_back = &c->journal.given_back;
    c->files = reports_locate(&c->request.settings, c->request.job_id);
    for (;;) {
        struct decision d = decide(&closing, c);
        carry_out(c, &wait, &d);
        decision_free(&d);
        if (d.next == NEXT_LEAVE)
            return leave(&closing, c, &d);
        if (d.next == NEXT_STOP)
            return stop(&closing, c, &d);
    }
}
