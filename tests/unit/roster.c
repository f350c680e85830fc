#include <stdio.h>

#include "job/fold.h"
#include "job/hostlist.h"
#include "roster/roster.h"
#include "unit.h"

static struct error err;
static struct roster roster;
static struct buf said;

static int add(uint32_t index, uint32_t first_rank, uint32_t tasks, uint32_t world_size)
{
    struct checkin in = {.world_size = world_size,
                         .first_rank = first_rank,
                         .tasks = tasks,
                         .list_index = index,
                         .port = 25000,
                         .port_count = 4};

    snprintf(in.node, sizeof in.node, "n%u", index);
    snprintf(in.addr, sizeof in.addr, "host%u", index);
    return roster_add(&roster, &in, NULL, &err);
}

/* Whatever the layout and the order of arrival, nodes end up ordered by their lowest rank. */
START_TEST(random_layouts)
{
    enum { NODES = 40 };
    uint64_t seed = (uint64_t)_i;
    uint32_t first[NODES];
    uint32_t tasks[NODES] = {0};
    uint32_t size = 1 + random_below(&seed, 200);
    uint32_t arrival = random_below(&seed, NODES);
    struct world world;

    for (uint32_t rank = 0; rank < size; rank++) {
        uint32_t node = random_below(&seed, NODES);
        if (!tasks[node]++)
            first[node] = rank;
    }
    for (uint32_t i = 0; i < NODES; i++) {
        uint32_t node = (arrival + 7 * i) % NODES;
        ck_assert(!tasks[node] || !roster_complete(&roster));
        ck_assert(!tasks[node] || add(node, first[node], tasks[node], size) == 0);
    }
    ck_assert(roster_complete(&roster) && roster_order(&roster, &world, &err) == 0);
    buf_printf(&said, "host%u", roster.members[0].list_index);
    ck_assert_str_eq(world.master_addr, said.data);
    ck_assert_uint_eq(roster.members[0].first_rank, 0);
    for (uint32_t i = 1; i < world.num_nodes; i++)
        ck_assert_uint_lt(roster.members[i - 1].first_rank, roster.members[i].first_rank);
}
END_TEST

static const struct {
    uint32_t index, first_rank, tasks, world_size;
    const char *message;
} misfits[] = {
    {0, 2, 2, 4, "checked in twice"},
    {1, 2, 2, 5, "does not add up"},
    {1, 2, 3, 4, "does not add up"},
    {1, 2, 0, 4, "does not add up"},
    {1, 4, 1, 4, "does not add up"},
    {NODES_MAX, 2, 2, 4, "past the limit"},
    {1, 2, 2, TASKS_MAX + 1, "past the limit"},
};

START_TEST(misfit)
{
    ck_assert_int_eq(add(0, 0, 2, 4), 0);
    ck_assert_int_eq(
        add(misfits[_i].index, misfits[_i].first_rank, misfits[_i].tasks, misfits[_i].world_size),
        -1);
    assert_has(err.text, misfits[_i].message);
}
END_TEST

START_TEST(the_largest_step_folds_its_lines)
{
    const uint32_t tasks = TASKS_MAX / NODES_MAX;
    struct world world;

    for (uint32_t i = 0; i < NODES_MAX; i++) {
        if (i == NODES_MAX - 10)
            roster_name_missing(&said, &roster, "n[0-249999]");
        if (add(i, i * tasks, tasks, TASKS_MAX) < 0)
            ck_abort_msg("%s", err.text);
    }
    ck_assert_str_eq(said.data, "n[249990-249999]");
    ck_assert_int_eq(roster_order(&roster, &world, &err), 0);
    keep_log(true);
    roster_report(&roster, &world);
    assert_has(logged.data, "16000000 tasks on 250000 nodes, master n0 (host0), ports 25000-25003");
    assert_has(logged.data, "  n13: \n  ... 249985 more nodes\n  n249999: \n");
}
END_TEST

START_TEST(folded_names_expand_to_the_same)
{
    const char *names[] = {"n10",  "n9",   "b",   "n08",  "n09", "n9",
                           "r1n2", "r1n3", "n11", "n099", "n100"};
    struct hostlist again;
    uint32_t index;

    fold_names(&said, names, COUNT_OF(names), 0);
    ck_assert_str_eq(said.data, "b,n[9,08-11,099-100],r1n[2-3]");
    ck_assert(hosts_expand(&again, said.data, &err) == 0 && again.count == COUNT_OF(names) - 1);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        ck_assert(hosts_find(&again, names[i], &index));
    hosts_free(&again);
}
END_TEST

START_TEST(a_master_without_an_address_takes_sruns)
{
    struct world world;

    ck_assert(add(0, 0, 1, 2) == 0 && add(1, 1, 1, 2) == 0);
    roster.master.addr[0] = '\0';
    ck_assert_int_eq(roster_order(&roster, &world, &err), -1);
    assert_has(err.text, "loopback");
    TEXT_COPY(roster.srun_addr, "10.0.0.9");
    ck_assert_int_eq(roster_order(&roster, &world, &err), 0);
    ck_assert_str_eq(world.master_addr, "10.0.0.9");
}
END_TEST

void add_roster_tests(TCase *tests)
{
    tcase_add_loop_test(tests, random_layouts, 0, 50);
    tcase_add_test(tests, folded_names_expand_to_the_same);
    add_table_test(tests, misfit, misfits);
    tcase_add_test(tests, the_largest_step_folds_its_lines);
    tcase_add_test(tests, a_master_without_an_address_takes_sruns);
}
