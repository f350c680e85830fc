#include <stdlib.h>

#include "cli/restart/policy.h"
#include "cli/restart/relaunch.h"
#include "unit.h"
#include "watch/verdict/verdict.h"

#define HOUR 3600

/* One attempt on n1 to n4, and what follows it. */
struct turn {
    enum outcome outcome;
    enum fault_kind kind;
    const char *blamed;
    const char *cause;
    uint32_t seconds;
    enum policy_action action;
    const char *left_out;
    bool was_stopped;
};

/* clang-format off */
#define BUG(node, cause, seconds, ...) {OUTCOME_FAILED, FAULT_PROGRAM, node, cause, seconds, __VA_ARGS__}
#define STALL(node, ...) {OUTCOME_STALLED, FAULT_UNKNOWN, node, "", HOUR, __VA_ARGS__}
#define ECC(node, ...) {OUTCOME_FAILED, FAULT_HARDWARE, node, "ECC", 9, __VA_ARGS__}
/* clang-format on */

static const struct turn runs[][4] = {
    {BUG("n2", "E", 9, STOP_SIGNALLED, NULL, true)},
    {BUG("n[1-4]", "ImportError", 9, RESTART_IN_PLACE),
     BUG("n[1-4]", "ImportError", 9, STOP_SAME_ERROR)},
    {BUG("n2", "pid 4711 at 0x7f00", 9, RESTART_IN_PLACE),
     BUG("n2", "pid 5822 at 0x55aa", 9, STOP_SAME_ERROR)},
    {BUG("n1", "NaN", HOUR, RESTART_IN_PLACE), BUG("n2", "NaN", HOUR, RESTART_IN_PLACE),
     BUG("n3", "NaN", HOUR, RESTART_IN_PLACE), BUG("n4", "NaN", HOUR, STOP_USED_UP)},
    {BUG("n1", "NaN", HOUR, RESTART_IN_PLACE), BUG("n2", "NaN", 9, RESTART_IN_PLACE)},
    {BUG("n2", "shard 1", 9, RESTART_IN_PLACE),
     BUG("n2", "shard 2", 9, LEAVE_OUT_BLAMED_TWICE, "n2")},
    {STALL("n3", RESTART_IN_PLACE), STALL("n3", LEAVE_OUT_BLAMED_TWICE, "n3")},
    {STALL("n3", RESTART_IN_PLACE), STALL("", RESTART_IN_PLACE), STALL("n3", RESTART_IN_PLACE)},
    {STALL("n[1-4]", RESTART_IN_PLACE), STALL("n[1-4]", RESTART_IN_PLACE)},
    {ECC("n2", LEAVE_OUT_HARDWARE, "n2"), ECC("n3", LEAVE_OUT_HARDWARE, "n3")},
    {{OUTCOME_NODE_LOST, FAULT_UNKNOWN, "n4", "", 9, LEAVE_OUT_LOST, "n4"}},
};

START_TEST(policy)
{
    struct past past = {0};
    struct buf text = {0};

    for (const struct turn *turn = runs[_i]; turn < runs[_i] + 4 && turn->blamed; turn++) {
        static struct attempt last = {.restarts = 3, .nodes = "n[1-4]"};
        struct node_set bad = {0};
        last.outcome = turn->outcome;
        last.kind = turn->kind;
        last.seconds = turn->seconds;
        last.was_stopped = turn->was_stopped;
        last.has_own_error = *turn->cause != '\0';
        TEXT_COPY(last.cause, turn->cause);
        TEXT_COPY(last.blamed, turn->blamed);
        TEXT_COPY(last.lost, turn->outcome == OUTCOME_NODE_LOST ? turn->blamed : "");
        ck_assert_int_eq(policy_decide(&last, &past, &bad), turn->action);
        node_set_write(&text, &bad, 0);
        ck_assert_str_eq(buf_text(&text), turn->left_out ? turn->left_out : "");
        buf_free(&text);
        /* The past travels as text between two attempts. */
        policy_remember(&past, &last, &bad);
        past_write(&text, &past);
        past_free(&past);
        past = (struct past){0};
        past_read(&past, text.data);
        buf_free(&text);
        node_set_free(&bad);
    }
    past_free(&past);
}
END_TEST

static const struct {
    const char *line;
    size_t program_words;
    const char *nodes;
    const char *next;
} launches[] = {
    {"srun -N2 python -w x", 3, NULL, "srun --open-mode=append -N2 python -w x"},
    {"srun --open-mode truncate a", 1, NULL, "srun --open-mode=append --open-mode append a"},
    {"srun -N2 a -N9", 2, "n1,n3",
     "srun --open-mode=append -N2 --nodes=2 --ntasks=4 --nodelist=n[1,3] a -N9"},
    {"srun -n1 a : -n2 b", 0, NULL, "srun --open-mode=append -n1 a : --open-mode=append -n2 b"},
};

/* The words of a third attempt are those of the second, so they do not pile up. */
START_TEST(the_next_command_line)
{
    struct past past = {0};
    struct node_set nodes = {0};
    char *text = strdup(launches[_i].line);

    node_set_add_list(&nodes, launches[_i].nodes ? launches[_i].nodes : "");
    for (int attempt = 1; attempt <= 2; attempt++) {
        char *words[16] = {NULL};
        struct srun_line line = {"srun", words, 0, launches[_i].program_words};
        struct buf next = {0};
        for (char *rest = text; rest;)
            words[line.count++] = strsep(&rest, " ");
        ck_assert_int_eq(relaunch_has_fixed_nodes(&line, &past), !line.program_words);
        relaunch_make_words(&next, &line, &past, nodes.count ? &nodes : NULL, 4);
        for (size_t i = 0; i + 1 < next.len; i++)
            if (!next.data[i])
                next.data[i] = ' ';
        ck_assert_str_eq(next.data, launches[_i].next);
        free(text);
        text = next.data;
    }
    free(text);
    node_set_free(&nodes);
}
END_TEST

void add_restart_tests(TCase *tests)
{
    add_table_test(tests, policy, runs);
    add_table_test(tests, the_next_command_line, launches);
}
