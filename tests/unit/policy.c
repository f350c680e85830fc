/* What follows an attempt. A made-up parent answers the policy's questions, and no time passes. */
#include <signal.h>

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
    struct job job;
    struct node_set spares;
    struct node_set nodes;
    bool can_exclude;
} world;

static bool has(const struct ending_row *row, const char *trait)
{
    return text_is_one_of(trait, text_or_empty(row->traits));
}

static void make_attempt(struct attempt *attempt, const struct ending_row *row)
{
    memset(attempt, 0, sizeof *attempt);
    node_set_copy_text(attempt->nodes, sizeof attempt->nodes, &world.nodes);
    attempt->node_count = attempt->tasks = 4;
    attempt->start = has(row, "late") ? NOW - DAY / 2 : NOW - 20;
    attempt->end = NOW;
    attempt->outcome = OUTCOME_FAILED;
    if (has(row, "completed") || has(row, "cancelled"))
        attempt->outcome = has(row, "completed") ? OUTCOME_COMPLETED : OUTCOME_CANCELLED;
    else
        TEXT_COPY(attempt->verdict, "a verdict");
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
    attempt->signalled_at = NOW - 10;
    attempt->was_warned = has(row, "warned");
    attempt->signal_is_paired = has(row, "warned") || has(row, "paired");
    if (has(row, "warned") || has(row, "nudged"))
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
    run_free(&world.run);
    node_set_free(&world.spares);
    node_set_free(&world.nodes);
    world.request.restarts = restarts;
    world.request.continues = continues;
    node_set_add_list(&world.spares, spares);
    node_set_add_list(&world.nodes, "n[1-4]");
}

static struct situation make_world(const struct ending_row *row)
{
    make_attempt(&world.attempt, row);
    world.job = (struct job){.state = row->job ? row->job : JOB_RUNS,
                             .may_requeue = !has(row, "no-requeue"),
                             .has_preempt_time = has(row, "preempted"),
                             .start = NOW - DAY,
                             .end = has(row, "near-limit") ? NOW + 100 : NOW + DAY};
    if (has(row, "at-limit"))
        world.job.end = NOW + 5;
    world.can_exclude = !has(row, "whole-partition");
    return (struct situation){.request = &world.request,
                              .last = &world.attempt,
                              .job = &world.job,
                              .now = NOW,
                              .was_interrupted = has(row, "interrupted"),
                              .was_warned = has(row, "warned-between"),
                              .input_is_lost = has(row, "flooded")};
}

static void answer(struct situation *s, const struct decision *question,
                   const struct ending_row *row)
{
    if (question->next == NEXT_WAIT_FOR_SLURM) {
        s->has_given_up_on_slurm = true;
    } else if (question->next == NEXT_CLEAR) {
        s->is_cleared = true;
        node_set_add_list(&s->drained, text_or_empty(row->drained));
        node_set_add_list(&s->down, has(row, "taken") ? row->blamed : "");
        node_set_add_list(&s->unclear, has(row, "unclear") ? "n2" : "");
    } else if (question->next == NEXT_FIND_SPARES) {
        s->knows_spares = true;
        node_set_add_all(&s->spares, &world.spares);
        node_set_keep_first(&s->spares, question->spares_needed);
    } else {
        s->can_exclude = world.can_exclude ? REPLY_YES : REPLY_NO;
    }
}

static void carry_out(struct situation *s, struct decision *decision, struct buf *line)
{
    policy_remember(&world.run, s, decision);
    explain_decision(line, &world.run, s, decision);
    if (decision->next == NEXT_START && decision->bad.count) {
        node_set_remove_all(&world.nodes, &decision->bad);
        node_set_add_all(&world.nodes, &s->spares);
        node_set_remove_all(&world.spares, &s->spares);
    }
    node_set_free(&decision->bad);
    node_set_free(&s->unclear);
    node_set_free(&s->down);
    node_set_free(&s->drained);
    node_set_free(&s->spares);
}

/* Appends "NEXT REASON: LINE". */
static void follow(struct buf *out, const struct ending_row *row)
{
    static const char *const names[] = {[NEXT_STOP] = "stop", "start", "requeue", "leave"};
    struct situation s = make_world(row);
    struct decision decision;

    while ((decision = policy_decide(&world.run, &s)).next < NEXT_STOP) {
        answer(&s, &decision, row);
        node_set_free(&decision.bad);
    }
    buf_printf(out, "%s%s%s: ", names[decision.next], decision.reason ? " " : "",
               text_or_empty(reason_names[decision.reason]));
    carry_out(&s, &decision, out);
}

#define PLAIN(words) .traits = words
#define RAISES(error, nodes) error, nodes, FAULT_PROGRAM
#define CRASHES(nodes) NULL, nodes, FAULT_UNKNOWN, "crash"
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
    {2, "", {{PLAIN("completed")}}, "stop: "},
    {2, "", {{PLAIN("completed at-limit")}}, "stop: "},
    {2, "", {{PLAIN("completed nudged")}}, "stop: "},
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
     STOP "we cannot make sure that nothing of the last attempt still runs on n2"},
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
     STOP "the program has failed twice"},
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
    {0, "", {{PLAIN("completed warned")}}, "stop time-limit: "},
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
    begin_run(0, 1, "");
    struct situation s = make_world(&(struct ending_row){PLAIN("near-limit")});

    ck_assert_int_eq(policy_watch_limit(&world.run, &s), REASON_NONE);
    s.now = world.job.end - LIMIT_MARGIN_SECONDS;
    ck_assert_int_eq(policy_watch_limit(&world.run, &s), REASON_TIME_LIMIT);
    s.was_interrupted = true;
    ck_assert_int_eq(policy_watch_limit(&world.run, &s), REASON_NONE);
    s.was_interrupted = false;
    policy_count_requeue(&world.run, REASON_TIME_LIMIT);
    ck_assert_int_eq(policy_watch_limit(&world.run, &s), REASON_NONE);
}
END_TEST

static const struct ending_row troubles[] = {
    {RAISES("KeyError", "n2")},
    {CRASHES("n2")},
    {ECC("n2")},
    {OUTAGE},
    {PLAIN("completed warned")},
    {PLAIN("at-limit")},
    {PLAIN("checked warned")},
    {NULL, "n3", FAULT_UNKNOWN, "lost"},
    {PLAIN("cancelled terminated preempted"), .job = JOB_IS_PREEMPTED},
};

/* A step can be killed or signalled only before we have heard of its end. */
static void cancel(struct situation *s, uint32_t form)
{
    enum { SCANCEL_JOB, SCANCEL_STEP, SIGTERM_TO_STEP };

    if (form == SCANCEL_JOB)
        world.job.state = JOB_HAS_ENDED;
    else if (form == SCANCEL_STEP && !s->is_cleared)
        world.attempt.stop = STOP_KILL;
    else if (form == SIGTERM_TO_STEP && !s->is_cleared && world.job.state == JOB_RUNS)
        make_attempt(&world.attempt, &(struct ending_row){PLAIN("terminated")});
    else
        s->was_interrupted = true;
}

/* A cancel comes in one of four forms, before any one of the policy's questions or its decision. */
static void check_cancel(uint64_t seed)
{
    uint32_t moment = random_below(&seed, 12);
    uint32_t form = random_below(&seed, 4);
    struct buf unused = {0};

    begin_run(99, 99, random_below(&seed, 2) ? "n[5-7]" : "");
    for (bool is_cancelled = false; !is_cancelled;) {
        const struct ending_row *row = &troubles[random_below(&seed, COUNT_OF(troubles))];
        struct situation s = make_world(row);
        struct decision decision;
        for (;; node_set_free(&decision.bad)) {
            if (moment-- == 0) {
                cancel(&s, form);
                is_cancelled = true;
            }
            decision = policy_decide(&world.run, &s);
            if (decision.next >= NEXT_STOP)
                break;
            answer(&s, &decision, row);
        }
        ck_assert_msg(!is_cancelled || decision.next == NEXT_STOP, "form %u after '%s'", form,
                      text_or_empty(row->traits));
        carry_out(&s, &decision, &unused);
    }
    buf_free(&unused);
}

START_TEST(a_cancel_at_any_moment_stops_the_run)
{
    for (uint64_t seed = 0; seed < 2000; seed++)
        check_cancel(seed);
}
END_TEST

START_TEST(no_order_of_troubles_requeues_more_often_than_the_settings_allow)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct buf line = {0};
        uint64_t state = seed;
        uint32_t requeues = 0;
        begin_run(3, 2, "");
        do {
            buf_truncate(&line, 0);
            /* The last one is preemption, which only another job can cause. */
            follow(&line, &troubles[random_below(&state, COUNT_OF(troubles) - 1)]);
            requeues += text_starts_with(line.data, "requeue");
            ck_assert_uint_le(requeues, 3 + 2);
        } while (!text_starts_with(line.data, "stop"));
        ck_assert_uint_le(world.run.restarts, 3);
        buf_free(&line);
    }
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
    tcase_add_test(tests, a_cancel_at_any_moment_stops_the_run);
    tcase_add_test(tests, no_order_of_troubles_requeues_more_often_than_the_settings_allow);
    tcase_add_test(tests, preemption_requeues_a_run_that_has_used_all_its_requeues);
}
