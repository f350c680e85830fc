#include "watch/verdict.h"
#include "unit.h"

/* Four ranks, two on each of n1 and n2. Times are in seconds. */
/* clang-format off */
#define EVENT(rank, kind, code, flags, time, cause) \
    {rank, (rank) / 2, kind, code, flags, (time) * 1000L, (time) * 1000L, cause}
/* clang-format on */
#define RAISES(rank, time, cause) EVENT(rank, ENDED_EXIT, 1, ENDING_EXCEPTION, time, cause)
#define EXITS(rank, time, code) EVENT(rank, ENDED_EXIT, code, 0, time, "")
#define FOLLOWS(rank, time)                                                                        \
    EVENT(rank, ENDED_EXIT, 1, ENDING_LOST_PEER | ENDING_EXCEPTION, time, "peer")
#define RUNS(rank, time) EVENT(rank, ENDED_TERMINATED, 0, 0, time, "")
#define CANCELLED(rank, time) EVENT(rank, ENDED_SIGNAL, 15, ENDING_CANCELLED, time, "")

static const struct {
    struct event events[4];
    int code;
    const char *verdict;
    int64_t n2_broken;
} histories[] = {
    {{EXITS(0, 1, 0), EXITS(1, 2, 0), EXITS(2, 3, 0), EXITS(3, 99, 0)}, 0, "", 0},
    {{FOLLOWS(0, 1), FOLLOWS(1, 1), FOLLOWS(3, 1), RAISES(2, 3, "E: x")},
     1,
     "rank 2 on n2 failed first: E: x (exit 1); ranks 0-1,3 followed",
     0},
    {{EXITS(3, 1, 7), EXITS(0, 2, 9), EXITS(1, 2, 0), RUNS(2, 31)},
     7,
     "rank 3 on n2 failed first (exit 7); rank 0 failed later; rank 2 followed",
     0},
    {{RAISES(0, 1, "GPU 0 is full"), RAISES(3, 1, "GPU 13 is full"), FOLLOWS(1, 2), FOLLOWS(2, 2)},
     1,
     "ranks 0,3 on n[1-2] failed alike: GPU 0 is full (exit 1); ranks 1-2 followed",
     0},
    {{EXITS(0, 1, 99), EXITS(1, 3, 99), EXITS(2, 3, 99), EXITS(3, 3, 99)},
     99,
     "all 4 ranks failed alike (exit 99)",
     0},
    {{EVENT(1, ENDED_SIGNAL, 9, ENDING_NO_MEMORY, 1, ""), FOLLOWS(0, 1), FOLLOWS(2, 1),
      FOLLOWS(3, 1)},
     137,
     "rank 1 on n1 failed first: out of memory (signal 9); ranks 0,2-3 followed",
     0},
    {{FOLLOWS(0, 1), EXITS(2, 2, 0), FOLLOWS(1, 2), RUNS(3, 31)},
     1,
     "rank 2 on n2 left with exit 0 while the others still needed it; ranks 0-1,3 followed",
     0},
    {{FOLLOWS(0, 1), FOLLOWS(1, 1), FOLLOWS(3, 1), RUNS(2, 31)},
     1,
     "the evidence does not say which rank failed first: ranks 0-1,3 lost a peer: peer (exit 1); "
     "rank 2 on n2 still ran, and may have hung",
     0},
    {{FOLLOWS(0, 1),
      FOLLOWS(1, 1),
      FOLLOWS(3, 1),
      {2, 1, ENDED_TERMINATED, 0, ENDING_EXCEPTION, 31000, 900, "E: x"}},
     1,
     "rank 2 on n2 failed first: E: x (it never exited); ranks 0-1,3 followed",
     0},
    {{CANCELLED(0, 1), FOLLOWS(2, 1), EVENT(3, ENDED_SIGNAL, 15, 0, 1, ""), CANCELLED(1, 1)},
     0,
     "",
     0},
    {{RAISES(2, 1, "E: x"), CANCELLED(0, 1), CANCELLED(1, 1), CANCELLED(3, 1)},
     1,
     "rank 2 on n2 failed first: E: x (exit 1); ranks 0-1,3 followed",
     0},
    {{FOLLOWS(0, 2), FOLLOWS(1, 2)},
     1,
     "n2 was lost: it died, or was cut off from srun; ranks 0-1 followed",
     1000},
    {{FOLLOWS(0, 2), FOLLOWS(1, 2)},
     1,
     "n2 gave no report of some ranks: they were killed, or the node was lost; ranks 0-1 followed",
     0},
    {{EXITS(0, 2, 0), EXITS(1, 2, 0)}, 0, "", 1000},
    {{FOLLOWS(0, 2)}, 0, "", 0},
};

START_TEST(verdict)
{
    struct watched_node nodes[] = {{"n1", 2, 0, 0}, {"n2", 2, 0, histories[_i].n2_broken}};
    struct history history = {4, (struct event *)histories[_i].events, 0, nodes, 2, .end = 100000};
    struct buf text = {0};

    for (; history.count < 4 && history.events[history.count].cause; history.count++) {
        nodes[history.events[history.count].node].events++;
        history.slurm_failed |= history.events[history.count].code;
    }
    int code = verdict_write(&text, &history);
    ck_assert_str_eq(buf_text(&text), histories[_i].verdict);
    ck_assert_int_eq(code, histories[_i].code);
    buf_free(&text);
}
END_TEST

void add_verdict_tests(TCase *tests)
{
    add_table_test(tests, verdict, histories);
}
