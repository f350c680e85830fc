/*
 * One reading of a node's health. Each source has a child process and a deadline, since a broken
 * driver or mount blocks whoever asks it. No call here waits, and the caller gives the time.
 */
#ifndef IDR_HEALTH_READING_H
#define IDR_HEALTH_READING_H

#include <sys/types.h>

#include "base/subprocess.h"
#include "health/infiniband.h"
#include "plan/gpu.h"

/* Call reading_work() this often. */
#define READING_POLL_MS 10

/* What is NULL or empty is not read. */
struct reading_plan {
    const struct gpus *gpus;
    uint32_t bound_gpus; /* how many of them the reader's own task has */
    const struct infiniband *ports;
    const char *site_check;
    const char *user_check;
    char *const *env;
};

/* Start from {0}. */
struct reading {
    bool has_started;
    struct health health;
    struct reader {
        bool is_busy;
        struct subprocess child;
        struct buf output;
        int64_t deadline;
        bool is_killed;
    } readers[HEALTH_SOURCES];
};

/* Does nothing the second time. */
void reading_start(struct reading *reading, const struct reading_plan *plan, int64_t now);

/* Returns whether some source has yet to answer. After that, `health` is complete. */
bool reading_work(struct reading *reading, int64_t now);

#endif
