#include <stdlib.h>
#include <unistd.h>

#include "config/profile.h"
#include "host/layout.h"
#include "plan/builtin.h"
#include "plan/marker.h"
#include "plan/plan.h"
#include "unit.h"

static struct error err;
static struct facts facts;

static void reset(void)
{
    clearenv();
    facts = (struct facts){.rank = 5,
                           .world_size = 6,
                           .local_rank = 1,
                           .local_world_size = 2,
                           .job_id = 7,
                           .gpus = {"", "cpu", 0, false},
                           .world = {2, 3, 25000, 4, "fd00::1", ""},
                           .nodelist = "c,a,b",
                           .hostname = "b.example.org"};
}

/* Plans with this profile, and applies the plan to our own environment. */
static void step(const char *profile)
{
    struct rules rules = {0};
    struct plan plan;

    facts.env = environ;
    ck_assert_int_eq(profile_parse(&(struct profile_reader){.rules = &rules}, "p", "p", profile,
                                   strlen(profile), &err),
                     0);
    ck_assert_msg(plan_make(&plan, &facts, &rules, PLAN_FRESH, &err) == 0, "%s", err.text);
    for (const struct plan_item *item = plan.items; item < plan.items + plan.count; item++)
        ck_assert_int_eq(item->value ? setenv(item->name, item->value, 1) : unsetenv(item->name),
                         0);
    plan_free(&plan);
    rules_free(&rules);
}

#define assert_variable(name, value) ck_assert_pstr_eq(getenv(name), value)

START_TEST(built_in)
{
    reset();
    setenv("RANK", "9", 1);
    setenv("NCCL_SOCKET_IFNAME", "mine", 1);
    TEXT_COPY(facts.world.nccl_interface, "ib0");
    step("");
    assert_variable("RANK", "5");
    assert_variable("NODE_RANK", "2");
    assert_variable("PET_NNODES", "6");
    assert_variable("PET_NODE_RANK", "5");
    assert_variable("IDR_TORCH_IS_MASTER", "0");
    assert_variable("IDR_TORCH_GPU_IDS", "");
    assert_variable("IDR_TORCH_DEVICE", "cpu");
    assert_variable("NCCL_SOCKET_IFNAME", "mine");
    assert_variable("GLOO_SOCKET_IFNAME", NULL);
    ck_assert_uint_eq(marker_ports_of(getenv(MARKER_VARIABLE), 7, 0), 4);
    ck_assert_uint_eq(marker_ports_of(getenv(MARKER_VARIABLE), 7, 1), 0);
}
END_TEST

START_TEST(operators)
{
    reset();
    setenv("P", "/user", 1);
    step("C_* = *\nA = {{{master_host}}}:{spare_port}\nA ?= no\nP ^= /a\nP ^= /b\nQ ^= /q\n"
         "ABSENT = {device_index}\nEMPTY ^= {gpu_ids}");
    assert_variable("A", "{[fd00::1]}:25003");
    assert_variable("P", "/b:/a:/user");
    assert_variable("Q", "/q");
    assert_variable("ABSENT", NULL);
    assert_variable("EMPTY", NULL);
    assert_variable("C_A", "{[fd00::1]}:25003");
    assert_variable("C_RANK", "5");
    assert_variable("C_P", NULL);
}
END_TEST

START_TEST(nested_steps_undo_only_what_is_ours)
{
    reset();
    setenv("P", "/user", 1);
    step("A ?= {rank}\nB ?= {rank}\nGONE = 1\nP ^= /{rank}:/x");
    ck_assert_pstr_eq(marker_users_value(environ, "MASTER_PORT"), NULL);
    setenv("B", "changed", 1);
    setenv("P", "/new:/5:/x:/user", 1);
    setenv("MASTER_PORT", "1", 1);
    ck_assert_pstr_eq(marker_users_value(environ, "MASTER_PORT"), "1");
    facts.rank = 0;
    step("A ?= {rank}\nB ?= {rank}\nP ^= /{rank}");
    assert_variable("A", "0");
    assert_variable("B", "changed");
    assert_variable("GONE", NULL);
    assert_variable("P", "/0:/new:/user");
}
END_TEST

START_TEST(a_long_node_list_is_left_out_with_a_notice)
{
    const struct layout layout = {.list = "n[000001-100000]",
                                  .ranks = (uint32_t[]){4, 5},
                                  .choices = (struct gpu_choice[2]){{0}},
                                  .gpus = &facts.gpus,
                                  .rules = &(struct rules){0}};
    struct checkin checkin;
    struct hostlist nodes;
    struct buf names = {0};
    char sentence[NOTICE_SIZE];

    reset();
    facts.node_name = "n099999";
    ck_assert_int_eq(layout_check_in(&checkin, &nodes, &layout, &facts, &err), 0);
    ck_assert(!checkin.wants_order && checkin.list_index == 99998 && checkin.first_rank == 4);
    ck_assert_uint_eq(checkin.notice_count, 1);
    notice_word(sentence, checkin.notices, checkin.node);
    assert_has(sentence, "100000 names pass the 128 KiB");
    hosts_join(&names, &nodes, NULL, nodes.count);
    facts.nodelist = names.data;
    setenv(NODELIST_VARIABLE, "stale", 1);
    step("COPY = {nodelist}");
    assert_variable(NODELIST_VARIABLE, NULL);
    assert_variable("COPY", NULL);
    buf_free(&names);
    hosts_free(&nodes);
}
END_TEST

START_TEST(clearing_keeps_search_paths_and_the_users_values)
{
    struct plan plan;

    reset();
    step("A = 1\nB = 1\nP ^= /ours");
    setenv("B", "mine", 1);
    ck_assert(plan_clear(&plan, environ, &err) == 0 && plan_export(&plan, &err) == 0);
    plan_free(&plan);
    assert_variable("RANK", NULL);
    assert_variable("A", NULL);
    assert_variable("B", "mine");
    assert_variable("P", "/ours");
    ck_assert_uint_eq(marker_ports_of(getenv(MARKER_VARIABLE), 7, 0), 0);
    step("");
    assert_variable("P", NULL);
}
END_TEST

static const struct {
    const char *variables[2][2];
    uint32_t position;
    const char *profile;
    const char *device;
} devices[] = {
    {{{"CUDA_VISIBLE_DEVICES", "4,5,6,7"}}, 3, "", "cuda:3"},
    {{{"CUDA_VISIBLE_DEVICES", "GPU-a,MIG-b"}}, 1, "", "cuda:1"},
    {{{"ROCR_VISIBLE_DEVICES", "2,3"}}, 1, "", "cuda:1"},
    {{{"ZE_AFFINITY_MASK", "0.0,0.1"}}, 1, "", "xpu:1"},
    {{{"CUDA_VISIBLE_DEVICES", "NoDevFiles"}}, 0, "", "cpu"},
    {{{"CUDA_VISIBLE_DEVICES", ""}}, 0, "", "cpu"},
    {{{"UNBOUND", "1"}}, 1, "", "cuda:3"},
    {{{"ROCR_VISIBLE_DEVICES", "2,3"}, {"HIP_VISIBLE_DEVICES", "2,0"}}, 0, "", "cpu"},
    {{{"CUDA_VISIBLE_DEVICES", "0,1"}}, 1, "CUDA_VISIBLE_DEVICES = {device_index}", "cuda:0"},
    {{{"CUDA_VISIBLE_DEVICES", "0,1"}}, 1, "CUDA_VISIBLE_DEVICES = 1,0", "cuda:0"},
    {{{"CUDA_VISIBLE_DEVICES", "0,1"}}, 1, "CUDA_VISIBLE_DEVICES =", "cpu"},
};

START_TEST(device)
{
    const struct gpus of_step = {"2,3", "cuda", 2, false};

    reset();
    for (int i = 0; i < 2 && devices[_i].variables[i][0]; i++)
        setenv(devices[_i].variables[i][0], devices[_i].variables[i][1], 1);
    facts.gpus = gpus_read(environ, &of_step);
    facts.gpu_position = devices[_i].position;
    step(devices[_i].profile);
    /* A machine with an Intel GPU calls an unbound one xpu. */
    const char *device = getenv("IDR_TORCH_DEVICE");
    ck_assert(device);
    ck_assert_str_eq(facts.gpus.unfiltered ? strchr(device, ':') : device,
                     facts.gpus.unfiltered ? strchr(devices[_i].device, ':') : devices[_i].device);
}
END_TEST

void add_plan_tests(TCase *tests)
{
    tcase_add_test(tests, built_in);
    tcase_add_test(tests, operators);
    tcase_add_test(tests, nested_steps_undo_only_what_is_ours);
    tcase_add_test(tests, a_long_node_list_is_left_out_with_a_notice);
    tcase_add_test(tests, clearing_keeps_search_paths_and_the_users_values);
    add_table_test(tests, device, devices);
}
