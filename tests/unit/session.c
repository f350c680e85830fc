/* Both ends of the protocol, over loopback. */
#include <poll.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

#include "common/order.h"
#include "link/link.h"
#include "srun/listener.h"
#include "srun/session.h"
#include "unit.h"
#include "util/clock.h"

#define PATIENCE_MS 30000

enum outcome { ANSWERED, REFUSED, LOST };

static struct error err;
static struct ticket ticket;
static struct session *session;
static struct link nodes[3];
static uint32_t launched_tasks;
static sem_t ended;
static uint32_t order[3];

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
    struct session_config config = {
        .settings.timeout = timeout, .launched = launched, .end_step = end_step};
    int listener = listener_open(&ticket, NULL, &err);

    keep_log(false);
    sem_init(&ended, 0, 0);
    ck_assert_int_ge(listener, 0);
    config.ticket = ticket;
    session = session_start(listener, &config, &err);
    ck_assert(session);
}

/* Stops the session, after which the log may be read. */
static void assert_said_once(const char *part)
{
    struct session_result result = session_stop(session);

    ck_assert(result.failed);
    node_set_free(&result.nodes);
    node_set_free(&result.missing);
    node_set_free(&result.failing);
    assert_has(buf_text(&logged), part);
    ck_assert_uint_eq(strcspn(logged.data, "\n"), logged.len - 1);
}

static int greet_as(uint32_t index, uint32_t protocol, const char *token)
{
    struct hello hello = {.protocol = protocol, .tasks = 1, .release = "9.9.9"};

    TEXT_COPY(hello.token, token);
    snprintf(hello.host, sizeof hello.host, "n%u", index);
    return link_open(&nodes[index], "127.0.0.1", ticket.port, &hello, getuid(), &err);
}

static void greet(uint32_t index)
{
    ck_assert_msg(greet_as(index, PROTOCOL, ticket.token) == 0, "%s", err.text);
}

static void check_in(uint32_t index, uint32_t rank)
{
    struct checkin in = {3, rank, 1, index, .wants_order = 1, .port = 3000 + index};
    struct buf frame = {0};

    snprintf(in.node, sizeof in.node, "n%u", index);
    snprintf(in.addr, sizeof in.addr, "host%u", index);
    greet(index);
    message_put(&frame, &checkin_message, &in);
    link_send(&nodes[index], &frame);
}

static enum outcome wait_on(uint32_t index, struct answer *answer)
{
    struct answer unused;
    struct frame frame;

    while (link_receive(&nodes[index], &frame, clock_now() + PATIENCE_MS) == LINK_FRAME) {
        if (frame.type == FRAME_REFUSAL)
            return REFUSED;
        if (!answer)
            answer = &unused;
        if (message_get(answer, &answer_message, &frame))
            return ANSWERED;
        if (frame.type == FRAME_ORDER)
            ck_assert(order_decode(order, 3, frame.body, frame.len));
        else
            link_send_text(&nodes[index], FRAME_LIST, "n[0-2]");
    }
    return LOST;
}

START_TEST(every_node_learns_the_master_and_the_order)
{
    struct answer answer;

    start(60);
    ck_assert_int_eq(greet_as(0, PROTOCOL, "0123456789abcdef0123456789abcdef"), 0);
    ck_assert_int_eq(wait_on(0, NULL), LOST);
    link_close(&nodes[0]);
    for (uint32_t i = 0; i < 3; i++)
        check_in(i, (i + 1) % 3);
    for (uint32_t i = 0; i < 3; i++) {
        ck_assert_int_eq(wait_on(i, &answer), ANSWERED);
        ck_assert(answer.world.node_rank == (i + 1) % 3 && answer.world.master_port == 3002);
        ck_assert_str_eq(answer.world.master_addr, "host2");
        ck_assert(order[0] == 2 && order[1] == 0 && order[2] == 1);
        link_close(&nodes[i]);
    }
    ck_assert_int_eq(greet_as(0, PROTOCOL, ticket.token), -1);
    assert_has(err.text, "cannot reach srun at 127.0.0.1");
    ck_assert(!session_stop(session).failed);
    ck_assert_uint_eq(logged.len, 0);
}
END_TEST

START_TEST(one_failure_reaches_all_and_latecomers)
{
    start(60);
    check_in(0, 0);
    greet(1);
    ck_assert(link_report(&nodes[1], "n1: broken\nline"));
    ck_assert_int_eq(wait_on(0, NULL), REFUSED);
    greet(2);
    ck_assert(io_wait(nodes[2].fd, POLLIN, clock_now() + PATIENCE_MS));
    ck_assert_int_eq(link_peek(&nodes[2], &(struct frame){0}), LINK_FRAME);
    ck_assert_int_eq(wait_on(2, NULL), REFUSED);
    sem_wait(&ended);
    assert_said_once("n1: broken?line");
}
END_TEST

START_TEST(a_lost_node_fails_the_others)
{
    start(60);
    check_in(0, 0);
    check_in(1, 1);
    link_close(&nodes[1]);
    ck_assert_int_eq(wait_on(0, NULL), REFUSED);
    assert_said_once("n1 dropped out");
}
END_TEST

START_TEST(missing_nodes_are_named_at_the_timeout)
{
    start(2);
    check_in(1, 1);
    ck_assert_int_eq(wait_on(1, NULL), REFUSED);
    assert_said_once("n[0,2] did not check in within timeout=2");
}
END_TEST

START_TEST(tasks_launched_without_us_fail_the_step)
{
    launched_tasks = 3;
    start(60);
    check_in(0, 0);
    greet(1);
    ck_assert_int_eq(wait_on(0, NULL), REFUSED);
    assert_said_once("no check-in will come from");
}
END_TEST

START_TEST(another_protocol_is_named)
{
    start(60);
    ck_assert_int_eq(greet_as(0, PROTOCOL + 1, ticket.token), 0);
    ck_assert_int_eq(wait_on(0, NULL), REFUSED);
    assert_said_once("n0: its plugin is release 9.9.9 and srun's is " PACKAGE_VERSION);
}
END_TEST

START_TEST(a_node_notices_a_lost_srun)
{
    start(60);
    check_in(0, 0);
    session_stop(session);
    ck_assert_int_eq(wait_on(0, NULL), LOST);
}
END_TEST

void add_session_tests(TCase *tests)
{
    tcase_add_test(tests, every_node_learns_the_master_and_the_order);
    tcase_add_test(tests, one_failure_reaches_all_and_latecomers);
    tcase_add_test(tests, a_lost_node_fails_the_others);
    tcase_add_test(tests, missing_nodes_are_named_at_the_timeout);
    tcase_add_test(tests, tasks_launched_without_us_fail_the_step);
    tcase_add_test(tests, another_protocol_is_named);
    tcase_add_test(tests, a_node_notices_a_lost_srun);
}
