/* What must hold for the monitor in any order of events. Each seed makes up another step. */
#include "step.h"
#include "unit.h"
#include "watch/verdict/verdict.h"

#define RANKS 6U
#define SEEDS_PER_TEST 20
#define TESTS 10

static const char *pick(uint64_t *seed, const char *const *choices, size_t count)
{
    return choices[random_below(seed, (uint32_t)count)];
}

#define PICK(seed, ...)                                                                            \
    pick(seed, (const char *[]){__VA_ARGS__},                                                      \
         sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))

struct script {
    uint64_t seed;
    struct buf text;
    double second;
};

static void add(struct script *script, const char *who, const char *what)
{
    buf_printf(&script->text, "%.2f %s %s\n", script->second, who, what);
}

static void add_for_rank(struct script *script, uint32_t rank, const char *what)
{
    buf_printf(&script->text, "%.2f %u %s\n", script->second, rank, what);
}

/* Often no time at all, so that events race, and sometimes more than any grace. */
static void let_time_pass(struct script *script, uint32_t longest_seconds)
{
    if (random_below(&script->seed, 2))
        script->second += random_below(&script->seed, 100 * longest_seconds) / 100.0;
}

static struct script begin(uint64_t seed, const char *settings)
{
    struct script script = {.seed = seed};

    buf_printf(&script.text, "ranks %u\nsettings %s,%s\n", RANKS, settings,
               PICK(&script.seed, "grace=0", "grace=30", "grace=0,restarts=1", "continue=1"));
    return script;
}

/* Whatever can happen to a step with no rank failing: frightening output, nudges and short cuts. */
static void add_harmless_event(struct script *script, bool with_signals)
{
    uint64_t *seed = &script->seed;
    const char *node = PICK(seed, "n1", "n2", "n3");

    let_time_pass(script, 100);
    switch (random_below(seed, 5)) {
    case 0:
        if (with_signals)
            add(script, "slurm", PICK(seed, "signals USR1", "signals USR2", "warns USR1"));
        break;
    case 1:
        add(script, node, "falls-silent");
        let_time_pass(script, 50);
        add(script, node, "answers");
        script->second += 1;
        break;
    case 2:
        add(script, node,
            PICK(seed, "finds gpu bad GPU 0 is lost", "finds node-check bad no mount"));
        break;
    default:
        add_for_rank(script, random_below(seed, RANKS),
                     PICK(seed, "stdout step 7", "raises ImportError: no apex", "progresses",
                          "raises RuntimeError: Connection closed by peer",
                          "stderr [E1 a.cpp:9] Watchdog caught collective operation timeout",
                          "raises RuntimeError: CUDA error: uncorrectable ECC error encountered",
                          "stderr terminate called after throwing an instance of 'c10::Error'"));
    }
}

static void add_harmless_events(struct script *script, bool with_signals)
{
    for (uint32_t i = random_below(&script->seed, 6); i > 0; i--)
        add_harmless_event(script, with_signals);
}

#define assert_that(script, condition)                                                             \
    ck_assert_msg(condition, "not %s, in:\n%.1500s", #condition, (script).text.data)

static void check_success(uint64_t seed)
{
    struct script script = begin(seed, "stall=20");
    uint32_t first = random_below(&script.seed, RANKS);

    for (uint32_t i = 0; i < RANKS; i++) {
        add_harmless_events(&script, true);
        add_for_rank(&script, (first + i) % RANKS, "exits 0");
    }
    const struct played *played = step_play(script.text.data, seed);
    assert_that(script, played->is_over && played->terminated < 0 && played->aborted < 0);
    assert_that(script, played->asked_health < 0);
    assert_that(script, played->attempt.outcome == OUTCOME_COMPLETED && !played->attempt.exit_code);
    buf_free(&script.text);
}

START_TEST(a_step_whose_ranks_all_succeed_is_never_ended)
{
    for (int i = 0; i < SEEDS_PER_TEST; i++)
        check_success(1 + (uint64_t)_i * SEEDS_PER_TEST + i);
}
END_TEST

static void check_failure(uint64_t seed)
{
    struct script script = begin(seed, "stall=0");
    uint32_t culprit = random_below(&script.seed, RANKS);

    add_harmless_events(&script, true);
    script.second += 2;
    add_for_rank(&script, culprit, PICK(&script.seed, "raises KeyError: 1", "stdout nothing"));
    add_for_rank(&script, culprit,
                 PICK(&script.seed, "exits 1", "dies SEGV", "runs-out-of-memory"));
    for (uint32_t i = 1; i < RANKS; i++) {
        let_time_pass(&script, 20);
        add_for_rank(&script, (culprit + i) % RANKS,
                     PICK(&script.seed, "exits 0", "exits 1", "ignores-sigterm", "is-stuck",
                          "works", "raises RuntimeError: Connection closed by peer"));
    }
    /* This may be the last thing that srun hears of the node. */
    add(&script, PICK(&script.seed, "n1", "n2", "n3"),
        PICK(&script.seed, "answers", "falls-silent", "hangs-up", "is-stopped"));
    const struct played *played = step_play(script.text.data, seed);
    assert_that(script, played->is_over && played->attempt.exit_code);
    assert_that(script, played->attempt.outcome != OUTCOME_COMPLETED);
    /* Only after a signal may a bad exit be a rank's way to obey. */
    assert_that(script, played->attempt.verdict[0] || strstr(script.text.data, "slurm"));
    buf_free(&script.text);
}

START_TEST(every_step_with_a_failed_rank_is_ended)
{
    for (int i = 0; i < SEEDS_PER_TEST; i++)
        check_failure(1 + (uint64_t)_i * SEEDS_PER_TEST + i);
}
END_TEST

static void check_cancel(uint64_t seed)
{
    struct script script = begin(seed, "stall=0");
    uint32_t first = random_below(&script.seed, RANKS);

    add_harmless_events(&script, true);
    add(&script, "0-5", "stdout step 8");
    script.second += 1;
    add(&script, "0-5", "stdout step 9");
    script.second += 1;
    add(&script, "slurm", PICK(&script.seed, "warns TERM", "signals TERM", "signals INT", "kills"));
    for (uint32_t i = random_below(&script.seed, RANKS + 1); i > 0; i--) {
        let_time_pass(&script, 4);
        add_for_rank(&script, (first + i) % RANKS,
                     PICK(&script.seed, "stdout saved", "raises KeyboardInterrupt",
                          "raises RuntimeError: Connection closed by peer"));
        add_for_rank(
            &script, (first + i) % RANKS,
            PICK(&script.seed, "exits 0", "exits 1", "exits 143", "dies TERM", "dies KILL"));
    }
    let_time_pass(&script, 30);
    add(&script, "slurm", "kills");
    const struct played *played = step_play(script.text.data, seed);
    assert_that(script,
                played->is_over && !played->attempt.verdict[0] && !played->attempt.blamed[0]);
    assert_that(script,
                played->attempt.outcome == OUTCOME_CANCELLED && played->attempt.stop != STOP_NONE);
    assert_that(script, played->terminated < 0);
    buf_free(&script.text);
}

START_TEST(a_cancel_blames_nobody)
{
    for (int i = 0; i < SEEDS_PER_TEST; i++)
        check_cancel(1 + (uint64_t)_i * SEEDS_PER_TEST + i);
}
END_TEST

void add_monitor_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_step_whose_ranks_all_succeed_is_never_ended, 0, TESTS);
    tcase_add_loop_test(tests, every_step_with_a_failed_rank_is_ended, 0, TESTS);
    tcase_add_loop_test(tests, a_cancel_blames_nobody, 0, TESTS);
}
