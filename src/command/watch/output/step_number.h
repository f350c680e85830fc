/*
 * The step and the loss in a line of a training's output, and what two attempts' steps say
 * together.
 */
#ifndef IDR_WATCH_OUTPUT_STEP_NUMBER_H
#define IDR_WATCH_OUTPUT_STEP_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

/* So much of a line is read. */
#define STEP_LINE_SIZE 512

struct step_number {
    uint32_t series; /* the same for all lines of one counter, and never 0 */
    uint32_t step;
    uint32_t total; /* 0 if the line has none */
    uint32_t epoch; /* plus 1; 0 if the line has none */
};

/* Returns false if the line has no step, or that of an evaluation or a download. */
bool step_number_read(struct step_number *number, const char *line);

enum loss { LOSS_NONE, LOSS_FINITE, LOSS_NOT_FINITE };

/* A line with several is finite if any is, since "best_loss=inf" is healthy. */
enum loss step_number_read_loss(const char *line);

/* Where one counter began and ended in one attempt. All is 0 if we know of none. */
struct step_span {
    uint32_t series;
    uint32_t first;
    uint32_t last;
    uint32_t first_epoch; /* as in struct step_number */
    uint32_t last_epoch;
    uint32_t total;
    uint32_t epoch_length; /* 0 if the steps count on from one epoch to the next */
    uint32_t seconds;      /* from the first to the last */
};

/* The steps from the span's first to its last. */
int64_t step_span_length(const struct step_span *span);

/* How many of the span's steps an earlier one had done too, or -1 if they cannot be compared. */
int64_t step_span_repeated(const struct step_span *span, const struct step_span *earlier);

/* Whether it began where the earlier one did, and is not just skipping ahead from there. */
bool step_span_starts_over(const struct step_span *span, const struct step_span *earlier);

/* Whether it both began and ended later than the earlier one. */
bool step_span_has_advanced(const struct step_span *span, const struct step_span *earlier);

/* The end of an epoch is not the end of the training, so a counter of one epoch never says yes. */
bool step_span_is_complete(const struct step_span *span);

#endif
