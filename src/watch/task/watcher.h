/* The one process on a node that talks to srun while a watched step runs. */
#ifndef IDR_WATCH_TASK_WATCHER_H
#define IDR_WATCH_TASK_WATCHER_H

#include "node/node.h"

/* Forks it, from the node's first task. Returns its pid, or -1 with errno. */
pid_t watcher_start(struct node *node, char *const *env);

#endif
