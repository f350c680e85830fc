/* The lines of progress= in one stream of a task's output. */
#ifndef IDR_WATCH_TASK_PROGRESS_H
#define IDR_WATCH_TASK_PROGRESS_H

#include <stdbool.h>

#include "watch/frames.h"

/* Plain data, since the supervisor writes it and others read it. Times are clock_now()'s. */
struct progress_lines {
    bool has_text;    /* it has come at least once */
    int64_t first_at; /* 0 until they have begun */
    int64_t last_at;
    char first[PROGRESS_LINE_SIZE];
    char last[PROGRESS_LINE_SIZE];
};

/* Start from {0}. */
struct progress {
    bool has_begun;
    /* A line may come in pieces, as "python -u" writes each word of a print() by itself. */
    char line[8 * PROGRESS_SIZE];
    size_t len;
    size_t searched;
    const char *match;
    char *kept; /* the copy of this line that grows with it, or NULL */
    struct progress_lines lines;
    size_t next;
    struct line_shape {
        uint32_t shape;
        uint32_t count;
        int64_t first_at;
        char first[PROGRESS_LINE_SIZE];
    } seen[32];
};

/*
 * Whether the new bytes show progress. A dump of the configuration may hold the text too, as in
 * "max_steps=1000". So matches count only once the same line, but for its numbers, has come more
 * often than there are `writers` who could each have printed it once.
 */
bool progress_find(struct progress *progress, const char *text, const char *bytes, size_t len,
                   uint32_t writers, int64_t now);

/* Copies the line around the match, without colours. A long one keeps the match in view. */
void progress_copy_line(char line[PROGRESS_LINE_SIZE], const char *bytes, const char *end,
                        const char *match);

/* Keeps the earlier first line, and the later last one. */
void progress_merge(struct progress_lines *into, const struct progress_lines *other);

#endif
