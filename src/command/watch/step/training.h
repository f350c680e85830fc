/*
 * What the monitor makes of the steps and losses in the nodes' output. It only tells, and a false
 * finding is worse than a missed one. Times are those of the monitor's stopwatch.
 */
#ifndef IDR_WATCH_STEP_TRAINING_H
#define IDR_WATCH_STEP_TRAINING_H

#include "watch/step/looks.h"

/* Start from {0}, and set `earlier` if the attempt before this one ran for long. */
struct training_state {
    struct step_span earlier;
    struct step_span span;
    uint32_t node; /* that has printed the span */
    int64_t first_at;
    int64_t last_at;
    bool has_output;
    int64_t first_output_at;
    bool has_progress_text;
    bool has_finite_loss;
    int64_t finite_at;
    int64_t not_finite_ms; /* on the node that has last told of such a loss */
    int64_t not_finite_at;
    bool has_judged_start, has_told_of_loss, has_told_of_text;
};

void training_take(struct training_state *training, uint32_t node,
                   const struct training_report *report, int64_t now);

/* Appends each finding that is due, once, and adds it to those of `looks`. */
void training_judge(struct training_state *training, struct buf *lines, struct looks *looks,
                    const struct settings *settings);

#endif
