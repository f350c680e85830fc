/* Whether a task that prints nothing does real work, by the kernel's counters. */
#ifndef IDR_WATCH_TASK_USAGE_H
#define IDR_WATCH_TASK_USAGE_H

#include "watch/task/workers.h"

struct usage {
    int64_t time;
    /* Of the ranks' main threads, which `identity` tells apart from other ones. */
    uint64_t identity;
    uint64_t main_threads;
    uint64_t main_bytes;
    uint64_t main_cpu_ms;
    uint64_t main_waits;
    uint64_t script_bytes; /* of the shell that is the task, if it is one */
    /* Of every thread and process of the task. */
    uint64_t bytes;
    uint64_t child_cpu_ms; /* of the processes that are no ranks */
    uint64_t store_cpu_ms; /* the part of that which a launcher's store has used */
};

struct usage usage_read(const struct tree *tree, const struct workers *workers);
bool usage_shows_work(const struct usage *before, const struct usage *after);

#endif
