/*
 * The part of the policy that asks a running attempt to save and end: for its user, for another run
 * of the job, or because its next save would come after the time limit.
 */
#ifndef IDR_RUN_SAVING_H
#define IDR_RUN_SAVING_H

#include "run/policy.h"

/* The ranks' time to save, from our signal. */
#define SAVE_SECONDS 600

/* Returns whether it has made the decision. If not, it may bring `d->until` forward. */
bool saving_follow(struct decision *d, const struct situation *s);

/* Whether the ranks have been asked to save, or have lately taken a signal. */
bool saving_is_under_way(const struct situation *s);

/* Whether continue= allows a further requeue for the time limit. */
bool saving_has_continuation(const struct situation *s);

bool saving_has_had_most_time(const struct situation *s);

/* Whether we know that a run which has had most of this allocation has left no new checkpoint. */
bool saving_has_left_nothing(const struct run *run, const struct situation *s);

#endif
