/*
 * A token is a varint. An even one is a step, zigzag-coded. An odd one is a distance, and a
 * length follows: "repeat that many steps from that far back".
 */
#include "common/order.h"

#define RECENT_SLOTS 256U
#define REPEAT_MIN 3

static int64_t step_at(const uint32_t *order, uint32_t i)
{
    return (int64_t)order[i] - (i ? (int64_t)order[i - 1] : -1);
}

static void put_varint(struct buf *out, uint64_t value)
{
    do {
        unsigned char byte = (unsigned char)((value & 0x7f) | (value > 0x7f ? 0x80 : 0));
        buf_add(out, &byte, 1);
    } while (value >>= 7);
}

static uint32_t repeat_length(const uint32_t *order, uint32_t count, uint32_t at, uint32_t distance)
{
    uint32_t end = at;

    while (distance && distance <= at && end < count &&
           step_at(order, end) == step_at(order, end - distance))
        end++;
    return end - at;
}

void order_encode(struct buf *out, const uint32_t *order, uint32_t count)
{
    uint32_t recent[RECENT_SLOTS] = {0}; /* where a token with such a step last began */

    for (uint32_t at = 0; at < count;) {
        int64_t step = step_at(order, at);
        uint32_t *slot = &recent[(uint64_t)step % RECENT_SLOTS];
        uint32_t near = repeat_length(order, count, at, 1);
        uint32_t far = repeat_length(order, count, at, at - *slot);
        uint32_t length = far > near ? far : near;

        if (length >= REPEAT_MIN) {
            put_varint(out, (uint64_t)(far > near ? at - *slot : 1) << 1 | 1);
            put_varint(out, length);
        } else {
            put_varint(out, (uint64_t)(step < 0 ? -2 * step - 1 : 2 * step) << 1);
            length = 1;
        }
        *slot = at;
        at += length;
    }
}

struct reader {
    const char *at;
    const char *end;
};

static bool get_varint(struct reader *reader, uint32_t *value)
{
    *value = 0;
    for (unsigned shift = 0; shift < 28 && reader->at < reader->end; shift += 7) {
        unsigned char byte = (unsigned char)*reader->at++;
        *value |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static bool take_step(uint32_t *order, uint32_t count, uint32_t at, int64_t step)
{
    int64_t index = (at ? (int64_t)order[at - 1] : -1) + step;

    if (at >= count || index < 0 || index >= count)
        return false;
    order[at] = (uint32_t)index;
    return true;
}

bool order_decode(uint32_t *order, uint32_t count, const char *bytes, size_t len)
{
    struct reader reader = {bytes, bytes + len};
    uint32_t at = 0;
    uint32_t token;
    uint32_t length;

    while (reader.at < reader.end) {
        if (!get_varint(&reader, &token))
            return false;
        uint32_t value = token >> 1;
        if (token % 2 == 0) {
            if (!take_step(order, count, at++, value % 2 ? -(int64_t)(value / 2) - 1 : value / 2))
                return false;
            continue;
        }
        if (!value || value > at || !get_varint(&reader, &length))
            return false;
        for (; length; length--, at++)
            if (!take_step(order, count, at, step_at(order, at - value)))
                return false;
    }
    return at == count;
}
