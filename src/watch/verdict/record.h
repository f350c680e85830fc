/* A verdict as one line of JSON, for report=. The manual fixes the names. */
#ifndef IDR_WATCH_VERDICT_RECORD_H
#define IDR_WATCH_VERDICT_RECORD_H

#include "watch/verdict/verdict.h"

/*
 * Appends all members but "next", which is decided later. `failure` is why the step never started
 * or was not watched, or else NULL.
 */
void record_begin(struct buf *out, const struct verdict *verdict, const char *failure);

/* `next` is "restart", "requeue" or NULL. */
void record_end(struct buf *out, const char *next);

#endif
