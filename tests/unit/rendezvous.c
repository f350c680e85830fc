/* Both ends of the protocol, over loopback. */
#include <poll.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

#include "net/io.h"
#include "node/link.h"
#include "proto/order.h"
#include "srun/listener.h"
#include "srun/session.h"
#include "unit.h"

#define PATIENCE_MS 30000

static struct error err;
static struct ticket ticket;
static struct server *server;
static struct client nodes[3];
static struct buf said;
static uint32_t launched_tasks;
static sem_t ended;

static void keep(const char *line)
{
    buf_printf(&said, "%s\n", line);
}

static uint32_t launched(void)
{
    return launched_tasks;
}

static void end_step(void)
{
    sem_post(&ended);
}

static void start(uint32_t timeout)
{
    const struct server_hooks hooks = {keep, launched, end_step};
    const struct settings settings = {.timeout = timeout};
    int listener = listener_open(&ticket, NULL, &err);

    sem_init(&ended, 0, 0);
    ck_assert_int_ge(listener, 0);
    server = server_start(listener, &ticket, &settings, &hooks, &err);
    ck_assert(server);
}

/* Stops the server, after which `said` may be read. */
static void assert_said_once(const char *part)
{
    ck_assert(server_has_failed(server));
    server_stop(server);
    assert_has(buf_text(&said), part);
    ck_assert_uint_eq(strcspn(said.data, "\n"), said.len - 1);
}

static int greet_as(uint32_t index, uint32_t version, const char *token)
{
    struct hello hello = {.version = version, .tasks = 1};

    TEXT_COPY(hello.token, token);
    snprintf(hello.host, sizeof hello.host, "n%u", index);
    return client_open(&nodes[index], "127.0.0.1", &ticket, &hello, getuid(), &err);
}

static void greet(uint32_t index)
{
    ck_assert_msg(greet_as(index, WIRE_VERSION, ticket.token) == 0, "%s", err.text);
}

static void check_in(uint32_t index, uint32_t rank)
{
    struct checkin in = {3, rank, 1, index, .wants_order = 1, .port = 3000 + index};

    snprintf(in.addr, sizeof in.addr, "host%u", index);
    greet(index);
    client_check_in(&nodes[index], &in);
}

static enum client_news wait_on(uint32_t index, struct answer *answer)
{
    struct answer unused;

    return client_wait(&nodes[index], "n[0-2]", clock_now() + PATIENCE_MS,
                       answer ? answer : &unused, &err);
}

START_TEST(every_node_learns_the_master_and_the_order)
{
    struct answer answer;
    uint32_t order[3];

    start(60);
    ck_assert_int_eq(greet_as(0, WIRE_VERSION, "0123456789abcdef0123456789abcdef"), 0);
    ck_assert_int_eq(wait_on(0, NULL), CLIENT_LOST);
    client_close(&nodes[0]);
    for (uint32_t i = 0; i < 3; i++)
        check_in(i, (i + 1) % 3);
    for (uint32_t i = 0; i < 3; i++) {
        ck_assert_int_eq(wait_on(i, &answer), CLIENT_ANSWERED);
        ck_assert(answer.world.node_rank == (i + 1) % 3 && answer.world.master_port == 3002);
        ck_assert_str_eq(answer.world.master_addr, "host2");
        ck_assert(order_decode(order, 3, answer.order, answer.order_len));
        ck_assert(order[0] == 2 && order[1] == 0 && order[2] == 1);
        client_close(&nodes[i]);
    }
    ck_assert_int_eq(greet_as(0, WIRE_VERSION, ticket.token), -1);
    assert_has(err.text, "cannot reach srun at 127.0.0.1");
    ck_assert(!server_has_failed(server));
    server_stop(server);
    ck_assert_uint_eq(said.len, 0);
}
END_TEST

START_TEST(one_failure_reaches_all_and_latecomers)
{
    start(60);
    check_in(0, 0);
    greet(1);
    ck_assert(client_report(&nodes[1], "n1: broken\nline"));
    ck_assert_int_eq(wait_on(0, NULL), CLIENT_REFUSED);
    greet(2);
    ck_assert(io_wait(nodes[2].fd, POLLIN, clock_now() + PATIENCE_MS));
    ck_assert_int_eq(client_peek(&nodes[2], &err), CLIENT_REFUSED);
    sem_wait(&ended);
    assert_said_once("n1: broken?line");
}
END_TEST

START_TEST(a_lost_node_fails_the_others)
{
    start(60);
    check_in(0, 0);
    check_in(1, 1);
    client_close(&nodes[1]);
    ck_assert_int_eq(wait_on(0, NULL), CLIENT_REFUSED);
    assert_said_once("n1 dropped out");
}
END_TEST

START_TEST(missing_nodes_are_named_at_the_timeout)
{
    start(2);
    check_in(1, 1);
    ck_assert_int_eq(wait_on(1, NULL), CLIENT_REFUSED);
    assert_said_once("n0, n2 did not check in within timeout=2");
}
END_TEST

START_TEST(tasks_launched_without_us_fail_the_step)
{
    launched_tasks = 3;
    start(60);
    check_in(0, 0);
    greet(1);
    ck_assert_int_eq(wait_on(0, NULL), CLIENT_REFUSED);
    assert_said_once("no check-in will come from");
}
END_TEST

START_TEST(another_protocol_is_named)
{
    start(60);
    ck_assert_int_eq(greet_as(0, WIRE_VERSION + 1, ticket.token), 0);
    ck_assert_int_eq(wait_on(0, NULL), CLIENT_REFUSED);
    assert_said_once("n0 speaks protocol 2");
}
END_TEST

START_TEST(a_node_notices_a_lost_srun)
{
    start(60);
    check_in(0, 0);
    server_stop(server);
    ck_assert_int_eq(wait_on(0, NULL), CLIENT_LOST);
    assert_has(err.text, "lost srun");
}
END_TEST

void add_rendezvous_tests(TCase *tests)
{
    tcase_add_test(tests, every_node_learns_the_master_and_the_order);
    tcase_add_test(tests, one_failure_reaches_all_and_latecomers);
    tcase_add_test(tests, a_lost_node_fails_the_others);
    tcase_add_test(tests, missing_nodes_are_named_at_the_timeout);
    tcase_add_test(tests, tasks_launched_without_us_fail_the_step);
    tcase_add_test(tests, another_protocol_is_named);
    tcase_add_test(tests, a_node_notices_a_lost_srun);
}
