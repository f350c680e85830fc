/* The line that says what a run does next, and why. */
#ifndef IDR_RUN_EXPLAIN_H
#define IDR_RUN_EXPLAIN_H

#include "run/policy.h"

/* Each appends that line, or nothing. `run` does not yet remember the decision. */
void explain_decision(struct buf *out, const struct run *run, const struct situation *s,
                      const struct decision *decision);

/* For a wait, or a question, that has gone on for some seconds. */
void explain_wait(struct buf *out, const struct decision *decision);

/* For NEXT_LAUNCH: which checkpoint the attempt is given, if any. */
void explain_checkpoint(struct buf *out, const struct situation *situation,
                        const struct decision *decision);
void explain_no_checkpoint(struct buf *out, const struct situation *situation);

#endif
