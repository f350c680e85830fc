/*
 * A failure prints several errors: a chain of exceptions, a watchdog's lines, a launcher's summary.
 * Those with no ordinary output between them are one episode, and the report quotes them all. One
 * of them, the best, says whether the rank is a culprit or a victim, and stands in the verdict.
 */
#ifndef IDR_WATCH_OUTPUT_EPISODE_H
#define IDR_WATCH_OUTPUT_EPISODE_H

#include "watch/output/errors.h"

struct episode {
    bool is_launcher; /* the output is that of a launcher and its workers */
    bool is_outlived; /* ordinary output has come since */
    struct error_line best;
    int64_t last_error_time;
    uint64_t victims; /* a bit for each worker that has blamed a peer */
};

/* Whether `next` begins another episode. */
bool episode_is_over(const struct episode *episode, const struct error_line *next);

void episode_begin(struct episode *episode, const struct error_line *first);

/* Whether `next` explains more than the best error so far. */
bool episode_prefers(const struct episode *episode, const struct error_line *next);

void episode_replace_best(struct episode *episode, const struct error_line *next);

/* For each error, whether it has become the best or not. */
void episode_note_error(struct episode *episode, const struct error_line *error);

#endif
