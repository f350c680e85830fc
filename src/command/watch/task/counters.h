/*
 * Follows the step numbers and the loss in a task's output. A program may print several counters,
 * such as the bars of its training and of its evaluation. The one that has run for longest is the
 * training's.
 */
#ifndef IDR_WATCH_TASK_COUNTERS_H
#define IDR_WATCH_TASK_COUNTERS_H

#include "watch/frames.h"
#include "watch/output/lines.h"

/* Plain data, since the supervisor writes it and others read it. Times are clock_now()'s, or 0. */
struct training_lines {
    struct step_span span; /* none if the counter has begun anew with no epoch to explain it */
    int64_t first_at;
    int64_t last_at;
    char last[PROGRESS_LINE_SIZE];
    int64_t finite_at; /* the last loss of each kind */
    int64_t not_finite_at;
    int64_t not_finite_since;
};

struct counter {
    struct step_span span;
    int64_t first_at;
    int64_t last_at;
    uint32_t advances;
    bool starts_anew;
    char last[PROGRESS_LINE_SIZE];
};

/* Start from {0}. */
struct counters {
    struct counter items[8];
    struct training_lines lines;
    struct unfinished_line {
        char text[STEP_LINE_SIZE];
        size_t len;
        bool is_bar; /* it began after a carriage return, so no line end need follow */
        bool is_cut;
    } streams[STREAMS];
};

void counters_read(struct counters *counters, int stream, const char *bytes, size_t len,
                   int64_t now);

/* Notes a gap in the stream. What follows it is half a line, and is skipped. */
void counters_skip(struct counters *counters, int stream);

/* Keeps the counter that has run for longer, and the latest word on the loss. */
void training_lines_merge(struct training_lines *into, const struct training_lines *other);

#endif
