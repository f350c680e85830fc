/* Which of a task's processes are its ranks, as against its wrappers and its helpers. */
#ifndef IDR_WATCH_TASK_WORKERS_H
#define IDR_WATCH_TASK_WORKERS_H

#include <stdint.h>

#include "watch/frames.h"
#include "watch/task/tree.h"

struct worker {
    pid_t pid;
    uint32_t rank;
    uint32_t world_size; /* 0 unless a launcher gave it its rank */
    bool is_unranked;    /* it is one of several, and `rank` is its task's */
    bool is_python;
};

struct workers {
    uint32_t count;
    struct worker items[WORKERS_MAX];
};

/* A launcher's workers, or else the task's own program. There is none if the tree is empty. */
void workers_find(struct workers *workers, const struct tree *tree, uint32_t rank);

bool workers_have(const struct workers *workers, pid_t pid);

enum { BACKEND_NCCL = 1, BACKEND_GLOO = 2 };

/* The backends of a process's groups, by the names that PyTorch gives their threads. */
unsigned workers_find_backends(pid_t pid);

#endif
