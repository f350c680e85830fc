/* Whether a silent task still moves. */
#ifndef IDR_WATCH_SAMPLER_H
#define IDR_WATCH_SAMPLER_H

#include "watch/cause.h"
#include "watch/stack.h"

/* Start with the first three, and zeros. */
struct sampler {
    pid_t program;
    uint32_t rank;
    char *const *env;
    uint32_t stacks; /* hashes and counters of the last sample */
    unsigned long switches;
    unsigned long ticks;
    int64_t time;
    int64_t examined; /* the time of the last exception that sampler_is_stuck() judged */
};

/* Fills the workers of `report`. Returns whether they have moved since the last call. */
bool sampler_take(struct sampler *sampler, struct stack_report *report);

/* Whether the program died of the exception that it printed last, and yet cannot exit. */
bool sampler_is_stuck(struct sampler *sampler, const struct cause_reader *reader, int64_t now);

#endif
