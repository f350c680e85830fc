/*
 * Plays a case, as tests/cases/README describes it, against the real monitor and verdict. The nodes
 * and the clock are made up, so an hour of a step takes a millisecond.
 */
#ifndef IDR_TESTS_STEP_H
#define IDR_TESTS_STEP_H

#include "watch/step/conclusion.h"

struct played {
    struct attempt attempt;
    struct buf said; /* the notices and the report */
    struct buf details;
    bool is_over;
    /* In seconds from the start, or -1 for never. */
    double terminated;
    double killed;
    double aborted;
    double asked_health;
};

/*
 * Lines that start with "case" or "expect" are passed over. A seed other than 0 adds harmless
 * output, and shuffles the ranks within each line. The result is valid until the next call.
 */
const struct played *step_play(const char *text, uint64_t seed);

#endif
