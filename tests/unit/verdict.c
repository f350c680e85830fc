#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "step.h"
#include "unit.h"
#include "watch/verdict/evidence.h"
#include "watch/verdict/record.h"
#include "watch/verdict/words.h"

#define RANKS 4
/* clang-format off */
#define RAISES(rank, second, error) {rank, ENDED_EXIT, 1, second, TRACE error "\n"}
#define EXITS(rank, second, code) {rank, ENDED_EXIT, code, second, ""}
#define FOLLOWS(rank, second) RAISES(rank, second, GLOO)
#define TIMES_OUT(rank, second, number) {rank, ENDED_SIGNAL, SIGABRT, second, WATCHDOG(number) "\n"}
#define RUNS(rank, second) {rank, ENDED_TERMINATED, 0, second, ""}
#define KILLED(rank, second, number) {rank, ENDED_SIGNAL, number, second, ""}
/* clang-format on */
#define UNDECIDED "the evidence does not say which rank failed first: "
#define MISSES_3 "XError: Barrier timed out.\nSome timed out task names:\n/job:w/replica:0/task:3"
#define STRANGE "MeshError: the ring gave up on a peer"

static const struct {
    struct rank_story ranks[RANKS];
    int code;
    const char *verdict; /* or its start */
    double signalled;    /* the second of Slurm's SIGTERM, or 0 */
    double n2_lost;
} steps[] = {
    {{EXITS(0, 1, 0), EXITS(1, 2, 0), RAISES(2, 3, "KeyError: 1"), EXITS(3, 99, 0)},
     1,
     "rank 2 on n2 failed first: KeyError: 1 (exit 1)"},
    {{FOLLOWS(0, 1), FOLLOWS(1, 1), FOLLOWS(3, 1), RAISES(2, 3, "KeyError: 1")},
     1,
     "rank 2 on n2 failed first: KeyError: 1 (exit 1); ranks 0-1,3 followed"},
    {{EXITS(3, 1, 7), EXITS(0, 1.8, 9), EXITS(1, 2, 0), RUNS(2, 31)},
     7,
     "rank 3 on n2 failed first (exit 7), 0.8 s before the others; rank 0 failed later; rank 2 "
     "followed"},
    {{EXITS(0, 1, 1), EXITS(1, 1.1, 1), EXITS(2, 1.1, 1), EXITS(3, 1.2, 1)}, 1, UNDECIDED},
    {{RAISES(0, 1, "IndexError: 0 is full"), RAISES(3, 1, "IndexError: 13 is full"), FOLLOWS(1, 2),
      FOLLOWS(2, 2)},
     1,
     "ranks 0,3 on n[1-2] failed alike: IndexError: 0 is full (exit 1); ranks 1-2 followed"},
    {{{1, ENDED_SIGNAL, 9, 1, "", "", ENDING_NO_MEMORY},
      FOLLOWS(0, 1),
      FOLLOWS(2, 1),
      FOLLOWS(3, 1)},
     137,
     "rank 1 on n1 failed first: out of memory (signal 9); ranks 0,2-3 followed"},
    {{FOLLOWS(0, 1), EXITS(2, 2, 0), FOLLOWS(1, 2), RUNS(3, 31)},
     1,
     "rank 2 on n2 left with exit 0 while the others still needed it; ranks 0-1,3 followed"},
    {{TIMES_OUT(0, 1, 7), TIMES_OUT(1, 1, 7), TIMES_OUT(3, 1, 7), RUNS(2, 31)},
     134,
     "rank 2 on n2 kept the others waiting; ranks 0-1,3 followed: Watchdog caught"},
    {{TIMES_OUT(0, 1, 7), TIMES_OUT(1, 1, 6), TIMES_OUT(2, 1, 7), TIMES_OUT(3, 1, 7)},
     134,
     "rank 1 on n1 kept the others waiting"},
    {{TIMES_OUT(0, 1, 7), TIMES_OUT(1, 1, 7), TIMES_OUT(2, 2, 7), TIMES_OUT(3, 1, 7)},
     134,
     UNDECIDED},
    {{RAISES(0, 1, MISSES_3), RAISES(1, 1, MISSES_3), RAISES(2, 1, MISSES_3),
      RAISES(3, 6, MISSES_3)},
     1,
     "rank 3 on n2 kept the others waiting"},
    /* The odd one out is to blame, in a framework that we do not know. */
    {{RAISES(0, 1, STRANGE), RAISES(1, 1, STRANGE), RAISES(2, 1, STRANGE),
      RAISES(3, 2, "ShardError: torn")},
     1,
     "rank 3 on n2 failed first: ShardError: torn (exit 1); ranks 0-2 followed"},
    {{RAISES(0, 1, STRANGE), RAISES(1, 1, STRANGE), KILLED(2, 2, SIGSEGV), RAISES(3, 1, STRANGE)},
     139,
     "rank 2 on n2 failed first: Segmentation fault (signal 11); ranks 0-1,3 followed"},
    {{KILLED(0, 2, SIGTERM), FOLLOWS(2, 2), KILLED(3, 2, SIGTERM), KILLED(1, 2, SIGTERM)},
     143,
     "",
     1.9},
    {{EXITS(0, 9, 0), EXITS(1, 9, 0), RAISES(2, 8, "OSError: disk quota exceeded"), EXITS(3, 9, 0)},
     1,
     "rank 2 on n2 failed first: OSError: disk quota exceeded (exit 1)",
     1},
    {{FOLLOWS(0, 2), FOLLOWS(1, 2)},
     1,
     "n2 was lost: it died, or was cut off from srun; ranks 0-1 followed",
     0,
     1},
    {{EXITS(0, 2, 0), EXITS(1, 2, 0)}, 0, "", 0, 1},
};

/* Adds lines that mean nothing to both streams. `text` holds them. */
static struct rank_story add_noise(struct rank_story story, char text[2][2048], uint64_t *seed)
{
    static const char *const before[] = {
        "",
        "epoch 3: loss 0.25, top-5 error 0.11\n",
        "n1:7:7 [0] NCCL INFO Connected all rings\n",
        "x.py:3: UserWarning: this will be an error\n  warnings.warn(\n",
        "\r 40%|####      | 4/10 [00:01<00:02,  3.00it/s]\n",
        "2031-01-02 03:04:05,678 INFO retry after a timeout went well\n"};
    static const char *const after[] = {"", "wandb: Synced 5 files\n",
                                        "n1:7:7 [0] NCCL INFO comm 0x1 - Abort COMPLETE\n",
                                        "[W102 03:04:05.1 ProcessGroupNCCL.cpp:9] Warning: "
                                        "destroy_process_group() was not called\n"};
    const char *own[] = {story.err, ""};

    for (int i = 0; i < 2; i++) {
        const char *first = before[random_below(seed, COUNT_OF(before))];
        const char *second = before[random_below(seed, COUNT_OF(before))];
        snprintf(text[i], sizeof *text, "%s%s%s%s", first, second, own[i],
                 after[random_below(seed, COUNT_OF(after))]);
    }
    story.err = text[0];
    story.out = text[1];
    return story;
}

/* With seed 0 the step is as the table has it. Any other shuffles it, and adds harmless lines. */
static void assert_verdict(size_t row, uint64_t seed)
{
    const uint64_t given = seed;
    struct rank_story ranks[RANKS];
    struct history history;
    struct verdict verdict;
    struct buf text = {0};
    char noise[2][2048];
    uint32_t count = 0;

    for (; count < RANKS && steps[row].ranks[count].err; count++) {
        uint32_t place = given ? random_below(&seed, count + 1) : count;
        ranks[count] = place < count ? ranks[place] : steps[row].ranks[count];
        ranks[place] = steps[row].ranks[count];
    }
    step_begin(&history, RANKS);
    if (steps[row].signalled)
        history_add_signal(&history, SIGTERM,
                           history.start + (int64_t)(steps[row].signalled * 1000));
    if (steps[row].n2_lost)
        history.nodes[1].lost = history.start + (int64_t)(steps[row].n2_lost * 1000);
    for (uint32_t i = 0; i < count; i++) {
        struct rank_story story = given ? add_noise(ranks[i], noise, &seed) : ranks[i];
        step_add(&history, &story);
    }
    verdict_make(&verdict, &history);
    words_write_verdict(&text, &verdict);
    ck_assert_msg(text_starts_with(buf_text(&text), steps[row].verdict) &&
                      !text.len == !*steps[row].verdict,
                  "seed %u gives '%s'", (unsigned)given, buf_text(&text));
    ck_assert_int_eq(verdict.exit_code, steps[row].code);
    buf_free(&text);
    verdict_free(&verdict);
    step_free(&history);
}

START_TEST(the_verdict)
{
    assert_verdict(_i, 0);
}
END_TEST

START_TEST(arrival_order_and_harmless_lines_change_nothing)
{
    for (uint64_t seed = 1; seed <= 200; seed++)
        assert_verdict(_i, seed);
}
END_TEST

START_TEST(the_report_shows_each_group_and_the_culprits_lines)
{
    struct history history;
    struct verdict verdict;
    struct buf text = {0};

    setenv("TZ", "UTC", 1);
    tzset();
    step_begin(&history, RANKS);
    history.end_date = 200;
    for (size_t i = 0; i < RANKS; i++)
        step_add(&history, &steps[1].ranks[i]);
    verdict_make(&verdict, &history);
    evidence_write(&text, &verdict);
    ck_assert_str_eq(
        text.data,
        "step 4711.0 failed at 1970-01-01 00:00:01, after 1 s\n"
        "  rank 2 on n2: exit 1 at 00:00:03\n"
        "    | File \"x.py\", line 1, in <module>\n"
        "    | KeyError: 1\n"
        "  ranks 0-1,3 on n[1-2]: exit 1 at 00:00:01: Connection closed by peer [10.0.0.2]:1\n");
    buf_free(&text);
    verdict_free(&verdict);
    step_free(&history);
}
END_TEST

START_TEST(ten_thousand_different_errors_make_a_short_report_of_plain_text)
{
    struct history history;
    struct verdict verdict;
    struct buf text = {0};
    size_t lines = 0;

    step_begin(&history, 10000);
    for (uint32_t rank = 0; rank < history.world_size; rank++) {
        char error[256];
        snprintf(error, sizeof error, TRACE "KeyError: \x1b]0;x\a\xff k%c%c%cy\n", 'g' + rank % 20,
                 'g' + rank / 20 % 20, 'a' + rank / 400);
        step_add(&history, &(struct rank_story){rank, ENDED_EXIT, 1 + rank % 100, 1, error});
    }
    verdict_make(&verdict, &history);
    evidence_write(&text, &verdict);
    words_write_verdict(&text, &verdict);
    for (const char *at = text.data; *at; at++) {
        lines += *at == '\n';
        ck_assert(*at == '\n' || (*at >= ' ' && *at <= '~'));
    }
    ck_assert_uint_le(lines, 25);
    ck_assert_uint_le(text.len, 4000);
    buf_free(&text);
    record_begin(&text, &verdict, NULL);
    ck_assert_uint_le(text.len, 200000);
    buf_free(&text);
    verdict_free(&verdict);
    step_free(&history);
}
END_TEST

void add_verdict_tests(TCase *tests)
{
    add_table_test(tests, the_verdict, steps);
    add_table_test(tests, arrival_order_and_harmless_lines_change_nothing, steps);
    tcase_add_test(tests, the_report_shows_each_group_and_the_culprits_lines);
    tcase_add_test(tests, ten_thousand_different_errors_make_a_short_report_of_plain_text);
}
