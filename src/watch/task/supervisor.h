/* The process that stays as a watched task, while its child becomes the program. */
#ifndef IDR_WATCH_TASK_SUPERVISOR_H
#define IDR_WATCH_TASK_SUPERVISOR_H

#include "node/node.h"
#include "program/program.h"

struct supervision {
    struct node *node;
    uint32_t rank;
    uint32_t local_rank;
    enum program_kind program;
    const char *proctrack;       /* Slurm's ProctrackType, or "" */
    const struct gpus *own_gpus; /* if the node's watcher may not see them, or else NULL */
    char *const *env;
};

/* Returns in the child only. Where it cannot fork, it returns false and the task runs unwatched. */
bool supervisor_start(const struct supervision *task);

#endif
