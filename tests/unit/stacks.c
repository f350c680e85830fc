#include <stdio.h>
#include <stdlib.h>

#include "cli/stacks/slow.h"
#include "unit.h"
#include "watch/task/stack.h"
#include "watch/verdict/groups.h"

START_TEST(both_readers_give_the_main_thread)
{
    char py_spy[] =
        "Process 7: python x.py\n\nThread 8 (idle): \"loader\"\n    get (/q.py:1)\n"
        "Thread 7 (idle): \"MainThread\"\n    barrier (/e/site-packages/torch/distributed/c.py:3)\n"
        "    main (/home/x.py:9)\nThread 9 (idle)\n    run (/r.py:1)\n";
    char pystack[] =
        "Traceback for thread 8 (python) [] (most recent call last):\n    (Python) File \"/q.py\", "
        "line 1, in get\n"
        "Traceback for thread 7 (python) [] (most recent call last):\n    (Python) File "
        "\"/home/x.py\", line 9, in main\n        f()\n"
        "    (Python) File \"/e/site-packages/torch/distributed/c.py\", line 3, in barrier\n";
    struct stack stack = {0};
    struct buf place = {0};

    if (_i)
        stack_parse_pystack(&stack, pystack, 7);
    else
        stack_parse_py_spy(&stack, py_spy, 7);
    stack_write_short(&place, stack.frames.data);
    ck_assert_str_eq(place.data, "barrier (c.py:3) from main (x.py:9)");
    ck_assert(stack_awaits_peers(stack.frames.data));
    buf_free(&place);
    buf_free(&stack.frames);
}
END_TEST

START_TEST(a_thousand_ranks_in_three_states_are_three_groups)
{
    static struct position positions[1000];
    static char nodes[125][8];
    struct buf line = {0};

    for (uint32_t rank = 0; rank < COUNT_OF(positions); rank++) {
        snprintf(nodes[rank / 8], sizeof *nodes, "n%03u", rank / 8);
        struct position *position = &positions[COUNT_OF(positions) - 1 - rank];
        *position =
            (struct position){.rank = rank, .node = nodes[rank / 8], .place = "in all_reduce"};
        position->has_exited = rank < 8;
        if (position->has_exited)
            position->place = "exited with 0";
        if (rank == 517)
            position->place = "in load";
    }
    size_t count;
    struct group *groups = groups_make(positions, COUNT_OF(positions), &count);
    groups_write_line(&line, groups, count);
    free(groups);
    ck_assert_str_eq(line.data, "rank 517 on n064 is in load; ranks 0-7 have exited with 0; ranks "
                                "8-516,518-999 are in all_reduce");
    buf_free(&line);
}
END_TEST

/* Samples a rank whose time goes to reading, computing and waiting, in percent. */
static void sample(struct answer *rank, uint32_t reading, uint32_t computing, uint64_t *seed)
{
    for (int i = 0; i < 400; i++) {
        uint32_t moment = random_below(seed, 100);
        if (moment < reading)
            spots_add(&rank->spots, "read (a.py:1)", false, 1);
        else if (moment < reading + computing)
            spots_add(&rank->spots, moment % 2 ? "step (a.py:5)" : "step (a.py:6)", false, 1);
        else
            spots_add(&rank->spots, "all_reduce (c.py:9)", true, 1);
    }
}

START_TEST(a_slow_rank_stands_out_and_chance_does_not)
{
    struct answer ranks[8] = {{0}};
    struct timing timing;
    uint64_t seed = _i;
    bool has_slow = _i % 2;

    for (uint32_t i = 0; i < COUNT_OF(ranks); i++) {
        ranks[i].position.rank = i;
        sample(&ranks[i], has_slow && i == 5 ? 30 : 7, 62, &seed);
    }
    timing_make(&timing, ranks, COUNT_OF(ranks));
    ck_assert_uint_eq(timing.slow_count, has_slow);
    if (has_slow) {
        ck_assert_uint_eq(timing.slow->rank, 5);
        ck_assert_str_eq(timing.slow_frame, "read (a.py:1)");
        ck_assert(timing.others_wait);
    }
    timing_free(&timing);
    for (size_t i = 0; i < COUNT_OF(ranks); i++)
        spots_free(&ranks[i].spots);
}
END_TEST

void add_stacks_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_slow_rank_stands_out_and_chance_does_not, 0, 100);
    tcase_add_loop_test(tests, both_readers_give_the_main_thread, 0, 2);
    tcase_add_test(tests, a_thousand_ranks_in_three_states_are_three_groups);
}
