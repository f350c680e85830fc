/* A node's side, with real processes as its tasks. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "net/ports.h"
#include "node/join.h"
#include "srun/listener.h"
#include "srun/session.h"
#include "unit.h"
#include "util/file.h"

static struct error err;
static struct node nodes[2];

static void prepare(struct node *node, const char *name, uint32_t tasks, const char *settings)
{
    node_init(node, tasks);
    node->handoff.settings = settings_defaults;
    ck_assert(layers_add(&node->handoff.settings, settings, FROM_COMMAND, &err) == 0 &&
              !node->failure.text[0]);
    host_init(&node->host, "127.0.0.1");
    TEXT_COPY(node->name, name);
    node->gpus = gpus_numbered(tasks);
}

/* The task exits 0 if it joined as `expected` describes, and 1 if it failed and logged that. */
static pid_t start_task(struct node *node, uint32_t rank, uint32_t local_rank, uint32_t world_size,
                        const char *expected)
{
    pid_t pid = fork();

    if (pid)
        return pid;
    const struct layout layout = {.list = world_size > node->shared.tasks ? "a,b" : "a",
                                  .rules = &(struct rules){0}};
    struct facts facts = {rank,
                          world_size,
                          local_rank,
                          node->shared.tasks,
                          .job_id = (uint32_t)getppid(),
                          .gpus = node->gpus,
                          .node_name = node->name};
    char got[256];

    keep_log(false);
    if (node_join(node, &facts, &layout) < 0) {
        bool is_right = *expected ? strstr(buf_text(&logged), expected) != NULL : !logged.len;
        _exit(is_right ? 1 : 2);
    }
    snprintf(got, sizeof got, "%u/%u %s gpu %u", facts.world.node_rank, facts.world.num_nodes,
             facts.nodelist, facts.gpu_position);
    _exit(strcmp(got, expected) == 0 ? 0 : 2);
}

static void assert_exit(pid_t pid, int code)
{
    int status;

    ck_assert(waitpid(pid, &status, 0) == pid && WIFEXITED(status));
    ck_assert_int_eq(WEXITSTATUS(status), code);
}

START_TEST(tasks_of_one_node_agree_and_their_parent_holds_the_ports)
{
    struct ports other = {0};

    prepare(nodes, "a", 3, "");
    const pid_t tasks[] = {start_task(nodes, 2, 2, 3, "0/1 a gpu 2"),
                           start_task(nodes, 0, 0, 3, "0/1 a gpu 0"),
                           start_task(nodes, 1, 1, 3, "0/1 a gpu 1")};
    for (size_t i = 0; i < COUNT_OF(tasks); i++)
        assert_exit(tasks[i], 0);
    const struct settings same = {.port = nodes->shared.data->world.master_port};
    ck_assert_int_eq(ports_claim(&other, &same, same.port, &err), -1);
    node_free(nodes);
    ck_assert_int_eq(ports_claim(&other, &same, same.port, &err), 0);
}
END_TEST

START_TEST(a_dead_task_fails_the_others)
{
    prepare(nodes, "a", 2, "");
    pid_t task = start_task(nodes, 0, 0, 2, "a: a task ended during the start-up");
    node_end_task(nodes, 0, SIGKILL);
    assert_exit(task, 1);
}
END_TEST

START_TEST(a_late_task_is_reported_once)
{
    prepare(nodes, "a", 3, "timeout=1");
    pid_t follower = start_task(nodes, 1, 1, 3, "");
    assert_exit(start_task(nodes, 0, 0, 3, "a: some tasks did not start within timeout=1"), 1);
    assert_exit(follower, 1);
    ck_assert_int_eq(shared_state(&nodes->shared), SHARED_FAILED);
}
END_TEST

static uint32_t none_launched(void)
{
    return 0;
}

START_TEST(two_nodes_join_through_srun)
{
    struct session_config config = {
        .settings = settings_defaults, .launched = none_launched, .end_step = abort};
    int listener = listener_open(&config.ticket, NULL, &err);

    for (int i = 0; i < 2; i++) {
        prepare(&nodes[i], i ? "b" : "a", 1, "addr=master,check=off");
        node_connect(&nodes[i], &config.ticket, getuid());
        ck_assert_int_eq(nodes[i].mode, NODE_LINKED);
    }
    const pid_t tasks[] = {start_task(&nodes[0], 1, 0, 2, "1/2 b,a gpu 0"),
                           start_task(&nodes[1], 0, 0, 2, "0/2 b,a gpu 0")};
    struct session *session = session_start(listener, &config, &err);
    assert_exit(tasks[0], 0);
    assert_exit(tasks[1], 0);
    ck_assert_str_eq(nodes[0].shared.data->world.master_addr, "master");
    ck_assert(!session_stop(session).failed);
}
END_TEST

START_TEST(shared_memory_has_one_outcome_one_reporter_and_a_fixed_size)
{
    struct shared shared;

    ck_assert_int_eq(shared_open(&shared, 2, &err), 0);
    ck_assert_int_eq(ftruncate(shared.fd, 0), -1);
    pid_t child = fork();
    if (child == 0) {
        shared_arrive(&shared, 1, 9, gpu_choice_renumbered(0, 0));
        _exit(shared_owner_lives(&shared) && shared_claim_report(&shared) &&
                      shared_finish(&shared, SHARED_FAILED)
                  ? 0
                  : 2);
    }
    assert_exit(child, 0);
    ck_assert(!shared_all_arrived(&shared) && shared.ranks[1] == 9 &&
              !shared_claim_report(&shared));
    ck_assert(!shared_finish(&shared, SHARED_READY) && shared_state(&shared) == SHARED_FAILED);
    shared_arrive(&shared, 0, 8, gpu_choice_renumbered(0, 0));
    ck_assert(shared_all_arrived(&shared));
    shared_close(&shared);
}
END_TEST

void add_node_tests(TCase *tests)
{
    tcase_add_test(tests, tasks_of_one_node_agree_and_their_parent_holds_the_ports);
    tcase_add_test(tests, a_dead_task_fails_the_others);
    tcase_add_test(tests, a_late_task_is_reported_once);
    tcase_add_test(tests, two_nodes_join_through_srun);
    tcase_add_test(tests, shared_memory_has_one_outcome_one_reporter_and_a_fixed_size);
}
