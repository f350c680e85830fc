/*
 * Whether the ranks that are left after a failure only wait for the dead one. Under NCCL such a
 * rank spins, so that is the evidence that we ask for: every rank's main thread spins, and no
 * thread reads, writes, sends or touches new memory. A rank that sleeps may be in fsync(), in an
 * upload or between two tries of one, so it never counts as waiting.
 */
#ifndef IDR_WATCH_TASK_IDLE_H
#define IDR_WATCH_TASK_IDLE_H

#include "base/tcp.h"
#include "watch/task/board.h"

/* Start from {0}, and again to begin a new wait. */
struct idle {
    bool has_begun;
    int64_t looked_at;
    int64_t since; /* when they last did something else */
    /* Their counters at that time. */
    struct traces {
        uint64_t outputs;
        uint64_t bytes;
        uint64_t faults;
        uint64_t pages;
        struct tcp_traffic tcp;
        uint64_t main_sleeps; /* how often their main threads have gone to sleep */
        bool all_spin;        /* just now */
    } traces;
};

/* Call it again and again. Returns whether they have only spun for IDLE_MS. */
bool idle_look(struct idle *idle, const struct node_part *node, int64_t now);

#endif
