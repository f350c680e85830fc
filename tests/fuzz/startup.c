/* A stream of frames, as either end would read it. */
#include "proto/startup.h"
#include "common/order.h"
#include "fuzz.h"
#include "roster/roster.h"

#include "util/log.h"

#define ORDER_MAX 256

static void check_line(const char *line)
{
    assert(!strchr(line, '\n'));
}

static void check_order(const struct frame *frame)
{
    static uint32_t order[ORDER_MAX];
    static uint32_t again[ORDER_MAX];
    uint32_t count = (uint8_t)frame->body[0];
    struct buf bytes = {0};

    if (!order_decode(order, count, frame->body + 1, frame->len - 1))
        return;
    order_encode(&bytes, order, count);
    bool decoded = order_decode(again, count, buf_text(&bytes), bytes.len);
    assert(decoded && memcmp(order, again, count * sizeof *order) == 0);
    buf_free(&bytes);
}

static void read_frame(struct roster *roster, const struct frame *frame)
{
    const char *list = frame_get_text(frame, FRAME_LIST);
    struct hello hello;
    struct checkin checkin;
    struct answer answer;
    struct buf missing = {0};
    struct error err;

    if (hello_get(&hello, frame))
        check_line(hello.host);
    if (message_get(&checkin, &checkin_message, frame) &&
        roster_add(roster, &checkin, NULL, &err) < 0)
        fuzz_check_error(&err);
    if (message_get(&answer, &answer_message, frame))
        check_line(answer.world.master_addr);
    if (frame->type == FRAME_ORDER && frame->len)
        check_order(frame);
    if (list && strlen(list) < 8)
        roster_name_missing(&missing, roster, list);
    buf_free(&missing);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct roster roster = {0};
    struct frame frame;
    struct world world;
    struct error err;
    long used;

    while ((used = frame_find(&frame, (const char *)data, size, FRAME_BODY_MAX)) > 0) {
        read_frame(&roster, &frame);
        data += used;
        size -= (size_t)used;
    }
    log_set_outlets(check_line, NULL);
    log_set_levels(false, true);
    if (roster_complete(&roster) && roster_order(&roster, &world, &err) == 0)
        roster_report(&roster, &world);
    roster_free(&roster);
    return 0;
}
