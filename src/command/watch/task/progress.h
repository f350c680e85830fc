/* The lines of progress= in one stream of a task's output. */
#ifndef IDR_WATCH_TASK_PROGRESS_H
#define IDR_WATCH_TASK_PROGRESS_H

#include <stdbool.h>

#include "util/limits.h"

/* Start from {0}. */
struct progress {
    bool has_begun;
    char last_bytes[2 * PROGRESS_SIZE]; /* for a match that two reads have split */
    size_t next;
    struct {
        uint32_t shape;
        uint32_t count;
    } seen[32];
};

/*
 * Whether the new bytes show progress. A dump of the configuration may hold the text too, as in
 * "max_steps=1000". So matches count only once the same line, but for its numbers, has come more
 * often than there are `writers` who could each have printed it once.
 */
bool progress_find(struct progress *progress, const char *text, const char *bytes, size_t len,
                   uint32_t writers);

#endif
