/* The line that says what follows an attempt, and why. */
#ifndef IDR_RUN_EXPLAIN_H
#define IDR_RUN_EXPLAIN_H

#include "run/policy.h"

/* Appends that line, or nothing. `run` already remembers the decision. */
void explain_decision(struct buf *out, const struct run *run, const struct situation *s,
                      const struct decision *decision);

/* Appends the line for a requeue at the time limit, or for preemption. */
void explain_continuation(struct buf *out, const struct run *run, const struct run_request *request,
                          enum reason reason);

#endif
