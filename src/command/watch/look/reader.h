/* Reading what a step's processes use, from /proc and /sys. A hung driver may block the caller. */
#ifndef IDR_WATCH_LOOK_READER_H
#define IDR_WATCH_LOOK_READER_H

#include "watch/look/look.h"
#include "watch/task/tree.h"

/* How long each thread has run, and has waited for a CPU. Start from {0}. */
struct thread_times {
    int64_t time;
    size_t count;
    struct thread_time {
        pid_t id;
        uint32_t binding; /* a hash of its CPUs */
        uint32_t cpus;
        uint64_t run_ns;
        uint64_t wait_ns;
    } * items;
};

/* Call the second some time after the first, which it frees. `processes` are all of the step's. */
void reader_begin(struct thread_times *before, const struct tree *processes);
void reader_finish(struct node_use *use, struct thread_times *before, const struct tree *processes,
                   const char *host_groups);

#endif
