#include <stdio.h>
#include <unistd.h>

#include "unit.h"
#include "watch/groups.h"
#include "watch/stack.h"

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
    char place[PLACE_SIZE];

    if (_i)
        stack_parse_pystack(&stack, pystack, 7);
    else
        stack_parse_py_spy(&stack, py_spy, 7);
    stack_place(place, &stack, getpid());
    ck_assert_str_eq(place, "in barrier (c.py:3) from main (x.py:9)");
    ck_assert(stack_awaits_peers(&stack) && !stack_is_shutting_down(&stack));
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
        positions[COUNT_OF(positions) - 1 - rank] = (struct position){rank, nodes[rank / 8],
                                                                      rank == 517 ? "in load"
                                                                      : rank < 8  ? "exited with 0"
                                                                                  : "in all_reduce",
                                                                      ""};
    }
    groups_write_line(&line, positions, COUNT_OF(positions));
    ck_assert_str_eq(line.data, "rank 517 on n064 is in load; ranks 0-7 have exited with 0; ranks "
                                "8-516,518-999 are in all_reduce");
    buf_free(&line);
}
END_TEST

void add_stacks_tests(TCase *tests)
{
    tcase_add_loop_test(tests, both_readers_give_the_main_thread, 0, 2);
    tcase_add_test(tests, a_thousand_ranks_in_three_states_are_three_groups);
}
