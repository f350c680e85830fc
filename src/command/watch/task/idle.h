/*
 * Whether the ranks that are left after a failure do nothing at all. They may be saving, so in
 * doubt they do something. CPU time does not count, since a rank that waits under NCCL spins.
 */
#ifndef IDR_WATCH_TASK_IDLE_H
#define IDR_WATCH_TASK_IDLE_H

#include "watch/task/board.h"

/* Start from {0}, and again to begin a new wait. */
struct idle {
    bool has_begun;
    int64_t looked_at;
    int64_t since; /* when they last did something */
    /* Their counters at that time. */
    struct traces {
        uint64_t outputs;
        uint64_t bytes;
        uint64_t faults;
        uint64_t pages;
        bool is_held_up; /* one waits for a disk, or is suspended */
    } traces;
};

/* Call it again and again. Returns whether they have done nothing for IDLE_MS. */
bool idle_look(struct idle *idle, const struct node_part *node, int64_t now);

#endif
