/* Where a step's ranks spend their time, and which of them stand out. A pure function. */
#ifndef IDR_CLI_STACKS_SLOW_H
#define IDR_CLI_STACKS_SLOW_H

#include "cli/stacks/answers.h"

/* All spots of one function. */
struct function_time {
    const char *frame; /* that has the most samples */
    uint32_t samples;  /* in that frame */
    bool waits;
    double mean; /* share of a rank's time, from 0 to 1 */
};

struct timing {
    size_t ranks;                    /* that have samples */
    struct function_time *functions; /* the most time first */
    size_t function_count;
    /* The ranks that are slow; there may be none. */
    struct position *slow;
    size_t slow_count;
    const char *slow_frame;
    double slow_share;
    double others_share;
    const char *others_frame; /* where the others spend that time; may be NULL */
    bool others_wait;
};

/* `answers` are those of one step. The result points into them. */
void timing_make(struct timing *timing, const struct answer *answers, size_t count);
void timing_free(struct timing *timing);

#endif
