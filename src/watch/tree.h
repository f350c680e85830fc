/* The processes below a task. */
#ifndef IDR_WATCH_TREE_H
#define IDR_WATCH_TREE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct worker {
    pid_t pid;
    uint32_t rank;
    uint32_t world_size; /* 0 for the task's own rank */
};

/* The processes whose stacks matter: torchrun's workers, or else the task's Python. At least one.
 */
size_t tree_find_workers(struct worker *workers, size_t capacity, pid_t task, uint32_t rank);

/* Signals the task and all below it. */
void tree_signal(pid_t task, int signal_number);

#endif
