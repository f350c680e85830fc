/* A verdict in words. */
#ifndef IDR_WATCH_VERDICT_WORDS_H
#define IDR_WATCH_VERDICT_WORDS_H

#include "watch/verdict/verdict.h"

/* Appends the one line that says who is to blame, or nothing. */
void words_write_verdict(struct buf *out, const struct verdict *verdict);

/* Appends the cause alone: the error, or else the crash. It may be nothing. */
void words_write_cause(struct buf *out, const struct verdict *verdict);

/* "rank", or "task" under a launcher, whose tasks are not PyTorch's ranks. */
const char *words_noun(const struct evidence *evidence);

/* Appends "exit 1", "signal 9" or "still ran". */
void words_write_ending(struct buf *out, const struct rank *rank);

/* Appends where the ranks of a step that stands still are. */
void words_write_standstill(struct buf *out, const struct standstill *standstill);

/* What would show more than the processes' states, or NULL. */
const char *words_stack_advice(uint32_t place_flags);

#endif
