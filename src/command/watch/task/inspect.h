/* Where a task's ranks are, for the stall report, the verdict and `idr-torch stacks`. */
#ifndef IDR_WATCH_TASK_INSPECT_H
#define IDR_WATCH_TASK_INSPECT_H

#include "watch/task/stack.h"
#include "watch/task/workers.h"

struct inspection {
    struct workers workers;
    struct stack stacks[WORKERS_MAX];
    struct worker_place places[WORKERS_MAX];
};

/* Finds the workers and reads their stacks, which may take seconds. Free the result. */
void inspect_task(struct inspection *inspection, const struct tree *tree, uint32_t rank,
                  char *const *env);
void inspection_free(struct inspection *inspection);

#endif
