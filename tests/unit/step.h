/* A made-up step, from what its ranks printed and how they ended. Two ranks share each node. */
#ifndef IDR_TESTS_STEP_H
#define IDR_TESTS_STEP_H

#include "watch/verdict/verdict.h"

#define TRACE "Traceback (most recent call last):\n  File \"x.py\", line 1, in <module>\n    f()\n"
#define GLOO "RuntimeError: [gloo/transport/tcp/pair.cc:9] Connection closed by peer [10.0.0.2]:1"
#define WATCHDOG(number)                                                                           \
    "[E102 03:04:05.6 ProcessGroupNCCL.cpp:9] [Rank 0] Watchdog caught collective operation "      \
    "timeout: WorkNCCL(SeqNum=" #number ", Op=SUM)"
#define LATER "\v" /* in a text: a second passes */

struct rank_story {
    uint32_t rank;
    enum ending_kind kind;
    uint32_t code;
    double second; /* of its end, and of its last output */
    const char *err;
    const char *out;
    uint32_t flags;
};

void step_find_cause(struct cause *cause, const struct rank_story *story);

void step_begin(struct history *history, uint32_t world_size);
void step_add(struct history *history, const struct rank_story *story);
void step_free(struct history *history);

#endif
