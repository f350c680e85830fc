/* A watched node's look each minute. Children do the reading, since a driver may block them. */
#ifndef IDR_WATCH_TASK_LOOKING_H
#define IDR_WATCH_TASK_LOOKING_H

#include "watch/look/growth.h"
#include "watch/task/board.h"
#include "watch/task/outbox.h"

/* A step that ends sooner pays nothing for looks. */
int64_t looking_first_ms(void);

/* For a supervisor: starts the child that reads the GPUs from now on, if this task needs one. */
void looking_start_gpus(const struct node_part *node);

/* Start from {0}. */
struct looking {
    pid_t reader; /* 0 when none runs */
    int64_t last_began;
    struct growth growth;
    bool has_worked;
};

/* For the watcher, again and again. `now` is its stopwatch. */
void looking_work(struct looking *looking, const struct node_part *node, struct outbox *outbox,
                  int64_t now);
void looking_stop(struct looking *looking);

#endif
