#include "proto/startup.h"
#include <stdlib.h>

#include "common/order.h"
#include "proto/ticket.h"
#include "unit.h"

#define TOKEN "0123456789abcdef0123456789abcdef"
#define NODES 10000

static struct buf bytes;

START_TEST(a_checkin_arrives_whole_and_unknown_fields_are_skipped)
{
    struct checkin sent = {.world_size = 0x01020304, .port = 7, .node = "n\n1"};
    struct checkin got;
    struct frame frame;

    checkin_notice(&sent, NOTICE_IDLE_GPUS, 4, 0, "x");
    sent.offer = (struct offer){.network_count = 2, .networks[1] = {"ib0", "10.0.0.1", 16, false}};
    message_put(&bytes, &checkin_message, &sent);
    buf_add(&bytes, "\xf0\0\3new", 6);
    frame_end(&bytes, FRAME_HEADER_SIZE);
    for (size_t len = 0; len < bytes.len; len++)
        ck_assert_int_eq(frame_find(&frame, bytes.data, len, FRAME_BODY_MAX), 0);
    ck_assert_int_eq(frame_find(&frame, bytes.data, bytes.len, 8), -1);
    ck_assert_int_eq(frame_find(&frame, bytes.data, bytes.len, FRAME_BODY_MAX), (long)bytes.len);
    ck_assert(message_get(&got, &checkin_message, &frame));
    ck_assert(got.world_size == sent.world_size && got.port == 7);
    ck_assert(got.notice_count == 1 && got.notices[0].a == 4 && got.offer.networks[1].prefix == 16);
    ck_assert_str_eq(got.node, "n?1");
    ck_assert(!frame_get_text(&frame, FRAME_FAILURE));
    frame.len--;
    ck_assert(!message_get(&got, &checkin_message, &frame));
}
END_TEST

/* Every release must read these bytes, or it cannot say which node differs. */
START_TEST(the_hello_never_changes)
{
    static const char expected[] = "H\0\0\0\x2c\0\0\0\1\0\0\0\2" TOKEN "\0n2";
    struct hello hello = {.tasks = 2, .token = TOKEN, .host = "n2"};
    struct frame frame;

    hello_put(&bytes, &hello);
    ck_assert_uint_eq(bytes.len, sizeof expected);
    ck_assert_mem_eq(bytes.data, expected, sizeof expected);
    ck_assert(frame_find(&frame, bytes.data, bytes.len, FRAME_HELLO_MAX) > 0);
    ck_assert(hello_get(&hello, &frame) && hello.tasks == 2 && !hello.protocol);
    ck_assert_str_eq(hello.release, RELEASE_UNNAMED);
    while (frame.len--)
        ck_assert(!hello_get(&hello, &frame));
}
END_TEST

static const char *const forgeries[] = {"",
                                        "2000",
                                        "22:" TOKEN,
                                        "65536:" TOKEN,
                                        "2000:" TOKEN "0",
                                        "2000:0123456789abcdef0123456789abcde\n"};

START_TEST(tickets)
{
    struct ticket ticket;
    char text[TICKET_SIZE];

    ticket_write(text, &(struct ticket){65535, TOKEN});
    ck_assert(ticket_read(&ticket, text) && ticket.port == 65535);
    ck_assert_str_eq(ticket.token, TOKEN);
    for (size_t i = 0; i < COUNT_OF(forgeries); i++)
        ck_assert_msg(!ticket_read(&ticket, forgeries[i]), "%s", forgeries[i]);
}
END_TEST

static size_t round_trip(const uint32_t *order, uint32_t count)
{
    static uint32_t again[NODES + 1];

    buf_truncate(&bytes, 0);
    order_encode(&bytes, order, count);
    ck_assert(!order_decode(again, count + 1, bytes.data, bytes.len));
    ck_assert(!order_decode(again, count - 1, bytes.data, bytes.len));
    ck_assert(order_decode(again, count, bytes.data, bytes.len));
    ck_assert(memcmp(order, again, count * sizeof *order) == 0);
    return bytes.len;
}

START_TEST(regular_orders_are_short)
{
    static uint32_t order[NODES];

    for (uint32_t i = 0; i < NODES; i++)
        order[i] = i;
    ck_assert_uint_le(round_trip(order, NODES), 4);
    for (uint32_t i = 0; i < NODES; i++)
        order[i] = NODES - 1 - i;
    ck_assert_uint_le(round_trip(order, NODES), 8);
    for (uint32_t i = 0; i < NODES; i++)
        order[i] = i % 100 * 100 + i / 100;
    ck_assert_uint_le(round_trip(order, NODES), 24);
}
END_TEST

START_TEST(random_orders_survive)
{
    static uint32_t order[NODES];
    uint64_t seed = (uint64_t)_i;
    uint32_t count = 1 + random_below(&seed, NODES);

    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    for (uint32_t swaps = random_below(&seed, 1U << _i % 15); swaps; swaps--) {
        uint32_t *a = &order[random_below(&seed, count)];
        uint32_t *b = &order[random_below(&seed, count)];
        uint32_t kept = *a;
        *a = *b;
        *b = kept;
    }
    ck_assert_uint_le(round_trip(order, count), 3UL * count);
}
END_TEST

void add_protocol_tests(TCase *tests)
{
    tcase_add_test(tests, a_checkin_arrives_whole_and_unknown_fields_are_skipped);
    tcase_add_test(tests, the_hello_never_changes);
    tcase_add_test(tests, tickets);
    tcase_add_test(tests, regular_orders_are_short);
    tcase_add_loop_test(tests, random_orders_survive, 0, 45);
}
