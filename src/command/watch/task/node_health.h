/*
 * The watcher's part in asking the nodes: it reads, tells srun, and hears whether a fault counts.
 */
#ifndef IDR_WATCH_TASK_NODE_HEALTH_H
#define IDR_WATCH_TASK_NODE_HEALTH_H

#include "watch/task/board.h"
#include "watch/task/outbox.h"

/* Start with the first three, and zeros. */
struct node_health {
    struct node_part *node;
    const struct infiniband *ports;
    char *const *env;
    struct reading reading;
    bool is_sent;
    int64_t ruling_due; /* 0 unless we wait for one */
};

/* Does nothing the second time. */
void node_health_start(struct node_health *health, int64_t now);

/* Sends what has been read. Returns whether the node must still wait, for a reader or for srun. */
bool node_health_work(struct node_health *health, struct outbox *outbox, int64_t now);

void node_health_take_ruling(struct node_health *health, const char *fault);

#endif
