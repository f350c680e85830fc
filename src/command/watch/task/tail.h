/* The end of one stream of a task's output, with the times at which it was written. */
#ifndef IDR_WATCH_TASK_TAIL_H
#define IDR_WATCH_TASK_TAIL_H

#include "util/buf.h"
#include "util/limits.h"
#include "watch/output/lines.h"

/* Enough for eight workers that each print NCCL's time-out with its C++ frames. */
#define TAIL_BYTES (128 * KIB)
#define TAIL_STAMPS 256U

/* Start from {0}. Plain data, since the supervisor writes it and the node's watcher reads it. */
struct tail {
    uint64_t written;
    uint32_t stamp_count;
    struct stamp stamps[TAIL_STAMPS];
    char ring[TAIL_BYTES];
};

void tail_add(struct tail *tail, const char *bytes, size_t len, int64_t now);

/* Fills `copy` with the bytes in order, from the start of a line. The result points into both. */
struct stream_text tail_read(const struct tail *tail, struct buf *copy);

#endif
