/* What must hold for every history of a step, on many that chance makes. */
#include <signal.h>
#include <stdlib.h>

#include "srun/phase.h"
#include "step.h"
#include "unit.h"
#include "watch/step/conclusion.h"
#include "watch/step/monitor.h"

#define RANKS 6U

static const char *const texts[] = {
    "",
    "step 7\n",
    TRACE "ImportError: no apex\n",
    TRACE GLOO "\n",
    WATCHDOG(3) "\n",
    TRACE "RuntimeError: CUDA error: uncorrectable ECC error encountered\n",
    "terminate called after throwing an instance of 'c10::Error'\n",
    "ERROR: out of memory\n"};

static bool was_killed;

static void note_kill(void)
{
    was_killed = true;
}

static void send_message(struct session *session, uint32_t node, const struct message_kind *kind,
                         const void *message)
{
    struct connection link = {.checked_in = true, .member = node};
    struct buf bytes = {0};
    struct frame frame;

    message_put(&bytes, kind, message);
    ck_assert_int_gt(frame_find(&frame, bytes.data, bytes.len, bytes.len), 0);
    watch_phase.frame(session, &link, &frame);
    watch_phase.tick(session);
    buf_free(&bytes);
}

/* Whatever a node may say of a rank that is alive: output, signals, and the errors in its tail. */
static void send_signs_of_life(struct session *session, uint32_t rank, uint64_t *seed)
{
    static const uint32_t signals[] = {SIGUSR1, SIGTERM, SIGINT, SIGCONT};
    static struct stack_report report = {.count = 1};

    step_find_cause(&report.cause,
                    &(struct rank_story){rank, ENDED_TERMINATED,
                                         .err = texts[random_below(seed, COUNT_OF(texts))]});
    report.workers->rank = rank;
    send_message(session, rank / 2, &stack_report_message, &report);
    send_message(session, rank / 2, &activity_message, &(struct activity){random_below(seed, 2)});
    if (!random_below(seed, 12))
        send_message(session, rank / 2, &signalled_message,
                     &(struct signalled){signals[random_below(seed, COUNT_OF(signals))]});
}

static void send_exit(struct session *session, uint32_t rank, uint32_t code, uint64_t *seed)
{
    struct ending ending = {rank, ENDED_EXIT, code, random_below(seed, 128)};

    step_find_cause(&ending.cause,
                    &(struct rank_story){rank, ENDED_EXIT, 1,
                                         .err = texts[random_below(seed, COUNT_OF(texts))]});
    /* A supervisor's word may be lost, and so may slurmstepd's. */
    if (code || random_below(seed, 8))
        send_message(session, rank / 2, &ending_message, &ending);
    send_message(session, rank / 2, &task_exit_message, &(struct task_exit){rank, code << 8, 0});
}

/* grace= is 0 here. Seed 0 has a bad exit, to show that the test sees an ending. */
START_TEST(text_never_ends_a_step_and_exits_with_0_give_0)
{
    static struct watched_step step;
    struct member members[] = {
        {.name = "n1", .tasks = 2}, {.name = "n2", .tasks = 2}, {.name = "n3", .tasks = 2}};
    struct session session = {.roster = {.members = members, .count = 3, .world_size = RANKS},
                              .config = {.end_step = note_kill, .watch_argument = &step},
                              .state = calloc(1, watch_phase.state_size)};
    uint32_t code = _i == 0 ? 3 : 0;
    uint64_t seed = _i;
    bool has_exited[RANKS] = {false};

    keep_log(false);
    TAILQ_INIT(&session.connections.admitted);
    watch_phase.enter(&session);
    for (uint32_t left = RANKS; left;) {
        uint32_t rank = random_below(&seed, RANKS);
        if (has_exited[rank])
            continue;
        if (!code)
            send_signs_of_life(&session, rank, &seed);
        has_exited[rank] = !random_below(&seed, 3);
        if (has_exited[rank])
            send_exit(&session, rank, left-- == RANKS ? code : 0, &seed);
    }
    watch_phase.finish(&session, (int)code);
    ck_assert_int_eq(step.exit_code, code);
    ck_assert_int_eq(was_killed, code != 0);
    ck_assert_int_eq(step.has_verdict, code != 0);
    watch_phase.leave(&session);
    free(session.state);
}
END_TEST

void add_histories_tests(TCase *tests)
{
    tcase_add_loop_test(tests, text_never_ends_a_step_and_exits_with_0_give_0, 0, 300);
}
