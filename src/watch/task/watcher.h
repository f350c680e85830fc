/* The one process on a node that talks to srun while a watched step runs. */
#ifndef IDR_WATCH_TASK_WATCHER_H
#define IDR_WATCH_TASK_WATCHER_H

#include "health/infiniband.h"
#include "node/node.h"

/* Starts it, from the node's first task. `ports` are those of the step's start. False and errno. */
bool watcher_start(struct node *node, const struct infiniband *ports, char *const *env);

#endif
