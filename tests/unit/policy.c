/*
 * What follows an attempt. A made-up controller answers the policy's questions, and no time passes.
 */
#include <signal.h>

#include "record/record.h"
#include "run/explain.h"
#include "unit.h"

#define NOW 1000000
#define DAY 86400

/* An attempt on four nodes, and what Slurm and the nodes say after it. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the tables read best in this order. */
struct ending_row {
    const char *cause; /* the culprits' own error */
    const char *blamed;
    enum fault_kind kind;
    const char *traits; /* words; see make_attempt() and make_world() */
    const char *drained;
    enum job_state job;
};

static struct world_of_run {
    struct run_request request;
    struct run run;
    struct attempt attempt;
    struct situation situation;
    struct node_set spares;
    struct node_set left_out;
    struct node_set given_back;
} world;

static bool has(const struct ending_row *row, const char *trait)
{
    return text_is_one_of(trait, text_or_empty(row->traits));
}

static void make_attempt(struct attempt *attempt, const struct ending_row *row)
{
    memset(attempt, 0, sizeof *attempt);
    node_set_copy_text(attempt->nodes, sizeof attempt->nodes, &world.situation.nodes);
    attempt->culprit = has(row, "rank-1") ? 2 : 0;
    attempt->failed_to_launch = has(row, "unlaunched");
    attempt->step_id = has(row, "no-step") ? NO_STEP : 0;
    attempt->node_count = attempt->tasks = 4;
    attempt->start = has(row, "late") ? NOW - DAY / 2 : NOW - 20;
    if (has(row, "all-day"))
        attempt->start = NOW - DAY;
    attempt->end = NOW;
    if (has(row, "last-step"))
        attempt->steps = (struct step_span){.series = 1, .last = 9, .total = 9};
    attempt->outcome = OUTCOME_FAILED;
    if (has(row, "completed") || has(row, "cancelled"))
        attempt->outcome = has(row, "completed") ? OUTCOME_COMPLETED : OUTCOME_CANCELLED;
    else
        TEXT_COPY(attempt->verdict, "a verdict");
    attempt->exit_code = attempt->outcome != OUTCOME_COMPLETED;
    attempt->kind = row->kind;
    attempt->has_own_error = row->cause != NULL;
    TEXT_COPY(attempt->cause, text_or_empty(row->cause));
    TEXT_COPY(attempt->blamed, text_or_empty(row->blamed));
    attempt->suspects_node = has(row, "crash");
    attempt->is_outage = has(row, "outage");
    attempt->made_progress = has(row, "trained");
    attempt->was_refused = has(row, "refused");
    if (has(row, "lost")) {
        attempt->outcome = OUTCOME_NODE_LOST;
        TEXT_COPY(attempt->silent, has(row, "came-back") ? "" : row->blamed);
    }
    TEXT_COPY(attempt->lost, has(row, "lost") || has(row, "absent") ? row->blamed : "");
    TEXT_COPY(attempt->bad, has(row, "checked") ? "n3" : "");
    attempt->signalled_at = NOW - (has(row, "nudged-long-ago") ? 700 : 10);
    attempt->was_warned = has(row, "warned");
    attempt->signal_is_paired = has(row, "warned") || has(row, "paired");
    if (has(row, "warned") || has(row, "nudged") || has(row, "nudged-long-ago"))
        attempt->signal = SIGUSR1;
    if (has(row, "terminated")) {
        attempt->signal = SIGTERM;
        attempt->signal_is_paired = has(row, "paired");
        attempt->stop = STOP_SIGNAL;
    }
    if (has(row, "killed"))
        attempt->stop = STOP_KILL;
}

static void begin_run(uint32_t restarts, uint32_t continues, const char *spares)
{
    world.request.settings.restarts = restarts;
    world.request.settings.continues = continues;
    world.situation = (struct situation){.request = &world.request,
                                         .is_run = true,
                                         .node_count = 4,
                                         .left_out = &world.left_out,
                                         .given_back = &world.given_back};
    node_set_add_list(&world.spares, spares);
    node_set_add_list(&world.situation.nodes, "n[1-4]");
}

static void end_attempt(struct situation *s, const struct ending_row *row)
{
    make_attempt(&world.attempt, row);
    s->job = (struct job){.state = row->job ? row->job : JOB_RUNS,
                          .may_requeue = !has(row, "no-requeue"),
                          .has_preempt_time = has(row, "preempted"),
                          .preemption.grace = has(row, "with-grace") ? 60 : 0,
                          .preemption.requeues_at_exit = has(row, "marked"),
                          .start = NOW - DAY,
                          .ended_at = NOW,
                          .end = has(row, "near-limit") ? NOW + 100 : NOW + DAY};
    if (has(row, "at-limit"))
        s->job.end = NOW + 5;
    s->job.limit_end = s->job.end;
    if (has(row, "grace-ends-soon"))
        s->job.end = NOW + 60;
    s->now = NOW;
    s->last = &world.attempt;
    s->wish = WISH_NONE;
    if (has(row, "job-has-requeued-thrice"))
        s->requeues.for_restart = 3;
    s->script = 1;
    s->has_no_more_steps = has(row, "out-of-steps");
    s->was_interrupted = has(row, "interrupted");
    s->was_warned = has(row, "warned-between");
    s->input_is_lost = has(row, "flooded");
    s->terminated_at = has(row, "trapped") ? NOW : 0;
    s->script_signal = has(row, "script-warned") ? SIGUSR1 : 0;
    s->script_ended_at = has(row, "script-warned") || has(row, "script-ended") ? NOW : 0;
    s->peers =
        (struct peers){.are_busy = has(row, "peer-saves"), .want_requeue = has(row, "peer-wishes")};
    answers_forget(&s->answers);
}

/* Returns false for a question that gets no answer. */
static bool answer(struct situation *s, const struct decision *question,
                   const struct ending_row *row)
{
    struct answers *answers = &s->answers;

    if (question->next == NEXT_ASK_NODES) {
        answers->knows_nodes = true;
        node_set_add_list(&answers->nodes.drained, text_or_empty(row->drained));
        node_set_add_list(&answers->nodes.down, has(row, "taken") ? row->blamed : "");
    } else if (question->next == NEXT_SWEEP) {
        if (answers->has_swept)
            return false;
        answers->has_swept = true;
        node_set_add_list(&answers->swept,
                          has(row, "unclear") || has(row, "stuck") ? "n[1,3-9]" : "n[1-9]");
        node_set_add_list(&answers->stuck, has(row, "stuck") ? "n2" : "");
    } else if (question->next == NEXT_FIND_SPARES) {
        answers->knows_spares = true;
        node_set_add_all(&answers->spares, &world.spares);
    } else if (question->next == NEXT_TEST_EXCLUSION) {
        answers->exclusion =
            has(row, "whole-partition") ? EXCLUSION_IMPOSSIBLE : EXCLUSION_POSSIBLE;
        if (has(row, "sbatch-refuses"))
            answers->exclusion = EXCLUSION_UNTESTED;
    } else if (question->next == NEXT_REQUEUE) {
        s->job.state = JOB_WAS_REQUEUED;
    }
    answers->step_has_gone |= question->next == NEXT_ASK_STEP;
    answers->has_tried_step |= question->next == NEXT_TRY_STEP;
    answers->has_excluded |= question->next == NEXT_EXCLUDE;
    return true;
}

static void carry_out(struct situation *s, const struct decision *decision)
{
    if (next_closes_attempt(decision->next))
        policy_remember(&world.run, s, decision);
    s->requeues.for_time += decision->wish == WISH_TIME_LIMIT;
    s->requeues.for_restart += decision->wish == WISH_RESTART;
    node_set_add_all(&world.left_out, &decision->bad);
    node_set_remove_all(&world.left_out, &decision->given_back);
    if (decision->next == NEXT_RESTART) {
        node_set_remove_all(&s->nodes, &decision->dropped);
        node_set_keep_first(&s->answers.spares, decision->spares_needed);
        node_set_add_all(&s->nodes, &s->answers.spares);
        node_set_remove_all(&world.spares, &s->nodes);
    }
}

/* Appends "NEXT REASON: LINE". */
static void follow(struct buf *out, const struct ending_row *row)
{
    static const char *const names[] = {
        [NEXT_SWEEP] = "wait",    [NEXT_WAIT] = "wait",   [NEXT_RETRY] = "retry",
        [NEXT_RESTART] = "start", [NEXT_LEAVE] = "leave", [NEXT_STOP] = "stop"};
    struct situation *s = &world.situation;
    struct decision d = {0};
    struct buf line = {0};

    end_attempt(s, row);
    do {
        decision_free(&d);
        d = policy_decide(&world.run, s);
        explain_decision(&line, &world.run, s, &d);
        s->wish = d.wish;
    } while (next_is_question(d.next) && answer(s, &d, row));
    if (!line.len)
        explain_wait(&line, &d);
    const char *name = d.next == NEXT_LEAVE && d.wish ? "requeue" : names[d.next];
    buf_printf(out, "%s%s%s: %s", d.ends_script ? "end script" : name, d.reason ? " " : "",
               text_or_empty(reason_names[d.reason]), buf_text(&line));
    if (d.next == NEXT_STOP)
        buf_printf(out, "(%d)", d.exit_code);
    carry_out(s, &d);
    decision_free(&d);
    buf_free(&line);
}

#define PLAIN(words) .traits = words
#define RAISES(error, nodes) error, nodes, FAULT_PROGRAM
#define CRASHES(nodes) NULL, nodes, FAULT_UNKNOWN, "crash"
#define RANK_1(nodes) NULL, nodes, FAULT_UNKNOWN, "crash rank-1"
#define ECC(nodes) "uncorrectable ECC", nodes, FAULT_HARDWARE
#define OUTAGE "HTTP 429", "n[1-4]", FAULT_UNKNOWN, "outage trained"
#define IN_PLACE(count) "start: restart " #count " of 3, on the same nodes"
#define SPARE(count, why) "start: restart " #count " of 3, with the spare n5 in place of " why
#define STOP "stop: not restarting: "
#define CONTINUES "requeue time-limit: continuation 1 of 2"

/* With restarts=3. Each row gives what follows the last of its attempts, or the start of that. */
static const struct {
    uint32_t continues;
    const char *spares;
    struct ending_row attempts[4];
    const char *follows;
} table[] = {
    /* Success, and a person's cancel. */
    {2, "", {{PLAIN("completed")}}, "stop: (0)"},
    {2, "", {{PLAIN("completed at-limit")}}, "stop: (0)"},
    {2,
     "",
     {{PLAIN("completed nudged")}},
     "stop stopped: not restarting: it was told to stop, by signal 10"},
    {2, "", {{PLAIN("completed nudged-long-ago")}}, "stop: (0)"},
    {2,
     "",
     {{PLAIN("completed all-day near-limit")}},
     "requeue time-limit: continuation 1 of 2: requeueing the job, since the program has left with "
     "0"},
    {2,
     "",
     {{PLAIN("completed all-day near-limit no-requeue")}},
     "stop: the program has left with 0 near the job's time limit"},
    {2, "", {{PLAIN("completed all-day near-limit last-step")}}, "stop: (0)"},
    {0, "", {{PLAIN("completed all-day near-limit")}}, "stop: (0)"},
    {2, "", {{PLAIN("completed all-day")}}, "stop: (0)"},
    /* A preemption moves the job's end. That neither hides such a doubt, nor makes one. */
    {2,
     "",
     {{PLAIN("completed all-day near-limit preempted grace-ends-soon"), .job = JOB_IS_PREEMPTED}},
     "requeue preempted: "},
    {2,
     "",
     {{PLAIN("completed all-day preempted grace-ends-soon"), .job = JOB_IS_PREEMPTED}},
     "stop: (0)"},
    {2,
     "",
     {{PLAIN("completed terminated paired"), .job = JOB_HAS_ENDED}},
     "stop cancelled: (143)"},
    {2,
     "",
     {{PLAIN("cancelled terminated preempted with-grace"), .job = JOB_WAS_PREEMPTED}},
     "stop cancelled"},
    {2, "", {{PLAIN("trapped")}}, "stop cancelled: not restarting: srun got a signal"},
    {2, "", {{PLAIN("script-ended")}}, "stop cancelled: not restarting: srun got a signal"},
    {2, "", {{PLAIN("cancelled terminated paired"), .job = JOB_HAS_ENDED}}, "stop cancelled: "},
    {2,
     "",
     {{PLAIN("cancelled terminated near-limit")}},
     "stop cancelled: not restarting: the step was stopped"},
    {2,
     "",
     {{PLAIN("killed warned near-limit")}},
     "stop cancelled: not restarting: the step was killed"},
    {2, "", {{PLAIN("killed preempted"), .job = JOB_IS_PREEMPTED}}, "stop cancelled"},
    {2, "", {{PLAIN("interrupted warned")}}, "stop cancelled: not restarting: srun got a signal"},
    /* Failures. */
    {0, "n5", {{RAISES("KeyError", "n2")}}, IN_PLACE(1)},
    {0, "n5", {{PLAIN("nudged")}}, IN_PLACE(1)},
    {0, "", {{PLAIN("warned near-limit")}}, IN_PLACE(1)},
    {0,
     "",
     {{PLAIN("late")}, {PLAIN("late")}, {PLAIN("late")}, {PLAIN("late")}},
     STOP "the step has had all"},
    {0, "", {{PLAIN("refused")}}, STOP "srun's own options"},
    {0, "", {{PLAIN("flooded")}}, STOP "more than 64 MiB"},
    {0,
     "",
     {{PLAIN("unclear")}},
     "wait: waiting until we can make sure that nothing of the last attempt runs on n2"},
    {0, "n5", {{PLAIN("stuck")}}, SPARE(1, "n2, where a process of the last attempt does not die")},
    /* Slurm starts nothing. */
    {0, "", {{PLAIN("unlaunched")}}, "retry: Slurm has not started the step"},
    {0, "", {{PLAIN("no-step")}}, "stop: (1)"},
    {0,
     "",
     {{PLAIN("late")}, {PLAIN("no-step")}, {PLAIN("no-step")}, {PLAIN("late")}},
     IN_PLACE(2)},
    {0, "n5", {{NULL, "n2", FAULT_UNKNOWN, "unlaunched taken"}}, SPARE(1, "n2, which was lost")},
    {0, "n5", {{ECC("n2"), "unclear"}}, SPARE(1, "n2")},
    /* Quick failures in a row. */
    {0, "", {{OUTAGE}, {OUTAGE}}, IN_PLACE(2) ", after a wait of 10 s, since 2 attempts in a row"},
    {0, "", {{OUTAGE}, {OUTAGE}, {OUTAGE}}, IN_PLACE(3) ", after a wait of 20 s"},
    {0, "", {{OUTAGE}, {PLAIN("late")}, {OUTAGE}}, IN_PLACE(3) "\n"},
    {0, "", {{PLAIN("trained")}, {PLAIN("trained")}}, IN_PLACE(2) "\n"},
    /* The same error twice. */
    {0,
     "n5",
     {{RAISES("ImportError", "n[1-4]")}, {RAISES("ImportError", "n[1-4]")}},
     STOP "the program has failed twice"},
    {0,
     "n5",
     {{RAISES("pid 4711 died", "n1")}, {RAISES("pid 815 died", "n2")}},
     STOP "the program has failed twice"},
    {0,
     "n5",
     {{RAISES("KeyError", "n2"), "late"}, {RAISES("KeyError", "n2"), "late"}},
     IN_PLACE(2)},
    {0,
     "n5",
     {{RAISES("no /data", "n2")}, {RAISES("no /data", "n2")}},
     SPARE(2, "n2, which alone had this error twice")},
    {0,
     "",
     {{RAISES("no /data", "n2")}, {RAISES("no /data", "n2")}},
     STOP "the program has failed twice"},
    {0,
     "n[5-6]",
     {{RAISES("bad", "n2")}, {RAISES("bad", "n2")}, {RAISES("bad", "n5")}},
     STOP "the same fault has come on another node, so it is the program's; n2 was not to blame"},
    /* A fault that follows its rank. */
    {0,
     "n[5-7]",
     {{RANK_1("n2")}, {RANK_1("n2")}, {RANK_1("n3")}},
     STOP "the same fault has come on another node"},
    {0,
     "n[5-7]",
     {{RANK_1("n2")}, {RANK_1("n2")}, {NULL, "n3", FAULT_UNKNOWN, "crash rank-1 late"}},
     IN_PLACE(3) "; n2 was not to blame"},
    {0, "n[5-7]", {{RANK_1("n2")}, {RANK_1("n2")}, {CRASHES("n3")}}, IN_PLACE(3) ", after"},
    /* What never makes a node bad. */
    {0, "n5", {{RAISES("KeyError", "n2")}, {RAISES("ValueError", "n2")}}, IN_PLACE(2)},
    {0,
     "n5",
     {{"out of memory", "n2", FAULT_MEMORY}, {"out of memory", "n2", FAULT_MEMORY}},
     IN_PLACE(2)},
    {0, "n5", {{CRASHES("n2")}, {CRASHES("n3")}, {CRASHES("n2")}}, IN_PLACE(3)},
    {0, "n5", {{CRASHES("n[1-3]")}, {CRASHES("n[1-3]")}}, IN_PLACE(2)},
    {0, "n5", {{ECC("n[1-3]")}}, IN_PLACE(1)},
    {0, "n5", {{NULL, "n[1-4]", FAULT_UNKNOWN, "lost came-back"}}, IN_PLACE(1)},
    {0, "", {{RAISES("KeyError", "n1"), "", "n[1-4]"}}, IN_PLACE(1)},
    {0, "", {{RAISES("KeyError", "n1"), "", "n1"}}, IN_PLACE(1)},
    {0, "", {{CRASHES("n1"), "n1"}}, "requeue: restart 1 of 3: requeueing the job"},
    {0, "", {{NULL, "n1", FAULT_UNKNOWN, "crash peer-saves", "n1"}}, IN_PLACE(1)},
    /* Bad nodes. */
    {0, "n[5-6]", {{ECC("n2")}}, SPARE(1, "n2, where the hardware failed")},
    {0, "n5", {{NULL, "n2", FAULT_UNKNOWN, "lost"}}, SPARE(1, "n2, which was lost")},
    {0, "n5", {{NULL, "n2", FAULT_UNKNOWN, "lost killed taken"}}, SPARE(1, "n2, which was lost")},
    {0, "n5", {{NULL, "n2", FAULT_UNKNOWN, "absent"}}, SPARE(1, "n2, which did not come")},
    {0, "n5", {{RAISES("KeyError", "n1"), "checked"}}, SPARE(1, "n3, which failed its check")},
    {0, "n5", {{RAISES("KeyError", "n1"), "", "n4"}}, SPARE(1, "n4, which Slurm has drained")},
    {0, "n5", {{CRASHES("n2")}, {CRASHES("n2")}}, SPARE(2, "n2, which was blamed twice in a row")},
    {0,
     "n5",
     {{ECC("n2"), "checked"}},
     "requeue: restart 1 of 3: requeueing the job, since no spare node can take the place of "
     "n[2-3]"},
    {0,
     "",
     {{ECC("n2"), "no-requeue"}},
     STOP "no spare node can take the place of n2, where the hardware failed, and the job may not "
          "be requeued"},
    {0,
     "",
     {{ECC("n2"), "whole-partition"}},
     STOP "no spare node can take the place of n2, where the hardware failed, and the job could "
          "never start"},
    {0,
     "",
     {{ECC("n2"), "job-has-requeued-thrice"}},
     STOP "no spare node can take the place of n2, where the hardware failed, and the job has "},
    /* The time limit, and preemption. */
    {2, "", {{PLAIN("completed warned")}}, CONTINUES},
    {2, "", {{PLAIN("completed nudged near-limit")}}, CONTINUES},
    {2, "", {{PLAIN("cancelled terminated paired near-limit")}}, CONTINUES},
    {2, "", {{RAISES("disk full", "n1"), "warned"}}, CONTINUES},
    {2, "", {{PLAIN("at-limit")}}, CONTINUES},
    {2, "", {{PLAIN("warned-between near-limit")}}, CONTINUES},
    {2, "", {{PLAIN("cancelled terminated paired"), .job = JOB_TIMED_OUT}}, CONTINUES},
    {2, "", {{ECC("n2"), "warned whole-partition"}}, CONTINUES},
    {2, "", {{PLAIN("warned")}, {PLAIN("warned")}, {PLAIN("late")}}, IN_PLACE(1)},
    {1,
     "",
     {{PLAIN("completed warned")}, {PLAIN("completed warned")}},
     "stop time-limit: not restarting: the job's time is up"},
    {0,
     "",
     {{PLAIN("completed warned")}},
     "stop time-limit: not restarting: the job's time is up, and only continue= in a job that may "
     "be requeued goes on; the run is unfinished, so srun exits with 124(124)"},
    {2, "", {{PLAIN("script-warned")}}, CONTINUES},
    {2, "", {{PLAIN("cancelled terminated paired trapped"), .job = JOB_TIMED_OUT}}, CONTINUES},
    {2,
     "",
     {{PLAIN("completed terminated preempted marked"), .job = JOB_IS_PREEMPTED}},
     "end script preempted"},
    /* The job's other runs. */
    {2, "", {{PLAIN("completed warned peer-saves")}}, "wait time-limit: continuation 1 of 2"},
    {2, "", {{PLAIN("completed warned peer-saves at-limit")}}, CONTINUES},
    {0,
     "",
     {{PLAIN("completed warned peer-saves")}},
     "wait time-limit: waiting for the job's other runs"},
    {0, "", {{PLAIN("peer-wishes")}}, "wait: waiting for the job's other runs"},
    {2, "", {{PLAIN("completed warned"), .job = JOB_WAS_REQUEUED}}, "leave time-limit: "},
    {2, "", {{PLAIN("cancelled terminated paired"), .job = JOB_WAS_REQUEUED}}, "leave requeued: "},
    {2,
     "",
     {{PLAIN("cancelled terminated preempted"), .job = JOB_WAS_REQUEUED}},
     "leave preempted: "},
    {1,
     "",
     {{PLAIN("cancelled terminated preempted"), .job = JOB_IS_PREEMPTED}, {PLAIN("warned")}},
     "requeue time-limit: continuation 1 of 1"},
    {1,
     "",
     {{PLAIN("cancelled terminated preempted"), .job = JOB_WAS_PREEMPTED}},
     "requeue preempted: "},
    {0, "", {{PLAIN("terminated preempted"), .job = JOB_IS_PREEMPTED}}, "stop preempted: "},
};

START_TEST(what_follows_an_attempt)
{
    struct buf got = {0};

    begin_run(3, table[_i].continues, table[_i].spares);
    for (const struct ending_row *row = table[_i].attempts;
         row < table[_i].attempts + COUNT_OF(table->attempts) && (row->blamed || row->traits);
         row++) {
        buf_truncate(&got, 0);
        follow(&got, row);
    }
    buf_puts(&got, "\n");
    ck_assert_msg(text_starts_with(got.data, table[_i].follows), "'%s' is not '%s'", got.data,
                  table[_i].follows);
    buf_free(&got);
}
END_TEST

START_TEST(the_wait_doubles_up_to_five_minutes)
{
    static const unsigned waits[] = {0, 10, 20, 40, 80, 160, 300, 300};
    struct buf line = {0};

    begin_run(RESTARTS_MAX, 0, "");
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        buf_truncate(&line, 0);
        follow(&line, &(struct ending_row){OUTAGE});
        ck_assert_uint_eq(text_number_after(line.data, "a wait of "), waits[i]);
    }
    buf_free(&line);
}
END_TEST

START_TEST(without_a_warning_the_job_is_requeued_shortly_before_its_limit)
{
    struct situation *s = &world.situation;

    begin_run(0, 1, "");
    end_attempt(s, &(struct ending_row){PLAIN("near-limit")});
    s->last = NULL;
    s->is_running = true;
    s->now = s->job.end - LIMIT_MARGIN_SECONDS - 7;
    ck_assert_int_eq(policy_decide(&world.run, s).until, s->now + 7);
    s->now += 7;
    ck_assert_int_eq(policy_decide(&world.run, s).next, NEXT_REQUEUE);
    s->job_age = 30;
    ck_assert_int_eq(policy_decide(&world.run, s).next, NEXT_ASK_JOB);
    s->step.is_told_to_end = true;
    ck_assert_int_eq(policy_decide(&world.run, s).next, NEXT_WAIT);
    s->step.is_told_to_end = false;
    s->requeues.for_time = 1;
    ck_assert_int_eq(policy_decide(&world.run, s).next, NEXT_WAIT);
}
END_TEST

START_TEST(preemption_requeues_a_run_that_has_used_all_its_requeues)
{
    const struct ending_row warned = {PLAIN("completed warned")};
    const struct ending_row preempted = {PLAIN("cancelled terminated preempted"),
                                         .job = JOB_IS_PREEMPTED};
    struct buf line = {0};

    begin_run(0, 1, "");
    follow(&line, &warned);
    buf_truncate(&line, 0);
    follow(&line, &preempted);
    ck_assert_msg(text_starts_with(line.data, "requeue preempted: "), "%s", line.data);
    buf_truncate(&line, 0);
    follow(&line, &warned);
    ck_assert_msg(text_starts_with(line.data, "stop time-limit: "), "%s", line.data);
    buf_free(&line);
}
END_TEST

void add_policy_tests(TCase *tests)
{
    add_table_test(tests, what_follows_an_attempt, table);
    tcase_add_test(tests, the_wait_doubles_up_to_five_minutes);
    tcase_add_test(tests, without_a_warning_the_job_is_requeued_shortly_before_its_limit);
    tcase_add_test(tests, preemption_requeues_a_run_that_has_used_all_its_requeues);
}
