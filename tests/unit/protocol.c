#include "proto/startup.h"
#include <stdlib.h>

#include "proto/order.h"
#include "proto/ticket.h"
#include "unit.h"
#include "util/file.h"

#define TOKEN "0123456789abcdef0123456789abcdef"
#define NODES 10000

static struct buf bytes;

START_TEST(a_checkin_arrives_whole_or_not_at_all)
{
    const struct checkin sent = {
        .world_size = 0x01020304, .port = 7, .node = "n\n1", .sentences[2] = "x"};
    struct checkin got;
    struct frame frame;

    checkin_put(&bytes, &sent);
    ck_assert_mem_eq(bytes.data + 5, "\1\2\3\4", 4);
    for (size_t len = 0; len < bytes.len; len++)
        ck_assert_int_eq(frame_find(&frame, bytes.data, len, FRAME_BODY_MAX), 0);
    ck_assert_int_eq(frame_find(&frame, bytes.data, bytes.len, 8), -1);
    ck_assert_int_eq(frame_find(&frame, bytes.data, bytes.len, FRAME_BODY_MAX), (long)bytes.len);
    ck_assert(checkin_get(&got, &frame) && got.world_size == sent.world_size && got.port == 7);
    ck_assert_str_eq(got.node, "n?1");
    ck_assert_str_eq(got.sentences[2], "x");
    ck_assert(!frame_get_text(&frame, FRAME_FAILURE));
    while (frame.len--)
        ck_assert(!checkin_get(&got, &frame));
}
END_TEST

static struct buf recorded;

/* A message as 1.0.0 wrote it. */
static struct frame read_recorded(const char *name)
{
    struct buf hex = {0};
    struct frame frame;

    buf_truncate(&recorded, 0);
    buf_truncate(&bytes, 0);
    for (const char *at = file_read_kernel(&hex, UNIT_DIR "/protocol1/%s.hex", name); *at;
         at += 2 + (at[2] == '\n'))
        buf_add(&recorded, &(char){(char)strtol((char[]){at[0], at[1], 0}, NULL, 16)}, 1);
    buf_free(&hex);
    ck_assert_int_eq(frame_find(&frame, recorded.data, recorded.len, FRAME_BODY_MAX),
                     (long)recorded.len);
    ck_assert_uint_gt(recorded.len, 0);
    return frame;
}

static void assert_written_alike(void)
{
    ck_assert_uint_eq(bytes.len, recorded.len);
    ck_assert_mem_eq(bytes.data, recorded.data, recorded.len);
}

START_TEST(protocol_1_is_read_and_written_as_recorded)
{
    static const struct {
        const char *name;
        enum frame_type type;
        const char *text;
    } texts[] = {{"failure", FRAME_FAILURE, "n2: broken"},
                 {"refusal", FRAME_REFUSAL, ""},
                 {"ask_list", FRAME_ASK_LIST, ""},
                 {"list", FRAME_LIST, "n[1-3]"}};
    struct hello hello;
    struct checkin checkin;
    struct answer answer;
    uint32_t order[3];

    struct frame frame = read_recorded("hello");
    ck_assert(hello_get(&hello, &frame) && hello.version == 1 && hello.tasks == 2 &&
              !hello.capabilities);
    ck_assert(strcmp(hello.token, TOKEN) == 0 && strcmp(hello.host, "n2") == 0);
    hello_put(&bytes, &hello);
    assert_written_alike();

    frame = read_recorded("checkin");
    ck_assert(checkin_get(&checkin, &frame) && checkin.world_size == 6 && checkin.list_index == 1 &&
              checkin.port == 25000);
    ck_assert(strcmp(checkin.users_port, "29500") == 0 &&
              strcmp(checkin.sentences[1], "shared") == 0);
    checkin_put(&bytes, &checkin);
    assert_written_alike();

    frame = read_recorded("answer");
    ck_assert(answer_get(&answer, &frame) && answer.world.node_rank == 1 &&
              answer.world.num_nodes == 3);
    ck_assert(order_decode(order, 3, answer.order, answer.order_len) && order[0] == 2 &&
              order[2] == 1);
    answer_put(&bytes, &answer);
    assert_written_alike();

    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        frame = read_recorded(texts[i].name);
        ck_assert_pstr_eq(frame_get_text(&frame, texts[i].type), texts[i].text);
        frame_put_text(&bytes, texts[i].type, texts[i].text);
        assert_written_alike();
    }
}
END_TEST

START_TEST(new_fields_follow_the_old_and_unknown_ones_are_skipped)
{
    struct frame frame = read_recorded("checkin");
    struct checkin sent;
    struct checkin got;

    ck_assert(checkin_get(&sent, &frame));
    checkin_notice(&sent, NOTICE_IDLE_GPUS, 4, 0, "x");
    sent.offer = (struct offer){
        .probe_port = 7, .network_count = 2, .networks[1] = {"ib0", "10.0.0.1", 16, false}};
    checkin_put(&bytes, &sent);
    ck_assert_mem_eq(bytes.data + FRAME_HEADER_SIZE, frame.body, frame.len);
    buf_add(&bytes, "\xf0\0\3new", 6);
    frame_end(&bytes, FRAME_HEADER_SIZE);
    ck_assert(frame_find(&frame, bytes.data, bytes.len, FRAME_BODY_MAX) > 0 &&
              checkin_get(&got, &frame));
    ck_assert(got.notice_count == 1 && got.notices[0].a == 4 && got.offer.network_count == 2 &&
              got.offer.networks[1].prefix == 16);
    frame.len--;
    ck_assert(!checkin_get(&got, &frame));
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
    tcase_add_test(tests, a_checkin_arrives_whole_or_not_at_all);
    tcase_add_test(tests, protocol_1_is_read_and_written_as_recorded);
    tcase_add_test(tests, new_fields_follow_the_old_and_unknown_ones_are_skipped);
    tcase_add_test(tests, tickets);
    tcase_add_test(tests, regular_orders_are_short);
    tcase_add_loop_test(tests, random_orders_survive, 0, 45);
}
