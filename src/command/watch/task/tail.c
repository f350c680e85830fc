#include "watch/task/tail.h"

#include <string.h>

/* Writes this close together share a stamp. */
#define STAMP_MS 50

static void add_stamp(struct tail *tail, int64_t now)
{
    if (tail->stamp_count && now - tail->stamps[tail->stamp_count - 1].time < STAMP_MS)
        return;
    /* Every other stamp goes. Old lines then seem a little older, and never newer. */
    if (tail->stamp_count == TAIL_STAMPS) {
        for (uint32_t i = 0; i < TAIL_STAMPS / 2; i++)
            tail->stamps[i] = tail->stamps[2UL * i];
        tail->stamp_count = TAIL_STAMPS / 2;
    }
    tail->stamps[tail->stamp_count++] = (struct stamp){tail->written, now};
}

void tail_add(struct tail *tail, const char *bytes, size_t len, int64_t now)
{
    add_stamp(tail, now);
    while (len) {
        size_t at = tail->written % TAIL_BYTES;
        size_t part = len < TAIL_BYTES - at ? len : TAIL_BYTES - at;
        memcpy(tail->ring + at, bytes, part);
        tail->written += part;
        bytes += part;
        len -= part;
    }
}

struct stream_text tail_read(const struct tail *tail, struct buf *copy)
{
    uint64_t written = tail->written;
    size_t at = written % TAIL_BYTES;
    size_t start = 0;

    if (written >= TAIL_BYTES)
        buf_add(copy, tail->ring + at, TAIL_BYTES - at);
    buf_add(copy, tail->ring, at);
    /* The ring has cut the first line, and half a line could be misread. */
    while (written > TAIL_BYTES && start < copy->len && copy->data[start] != '\n' &&
           copy->data[start] != '\r')
        start++;
    return (struct stream_text){.bytes = buf_text(copy) + start,
                                .len = copy->len - start,
                                .offset = written - copy->len + start,
                                .stamps = tail->stamps,
                                .stamp_count = tail->stamp_count};
}
