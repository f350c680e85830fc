/* srun's search for a step that stands still. */
#ifndef IDR_WATCH_STALL_H
#define IDR_WATCH_STALL_H

#include "srun/phase.h"
#include "util/clock.h"
#include "watch/groups.h"
#include "watch/verdict.h"

/* Start from {0}, and call stall_note_progress(). */
struct stall {
    struct stopwatch quiet;   /* since any rank wrote or ended */
    struct stopwatch elapsed; /* since the last request */
    uint32_t round;
    bool has_sample;
    bool asking;
    bool reported;
    /* The answers to the last request. */
    uint32_t answers;
    int64_t still;
    bool all_await_peers;
    struct position *positions; /* they own their places */
    size_t count;
    struct buf report;
};

void stall_note_progress(struct stall *stall);
void stall_take_answer(struct stall *stall, const char *node, const struct stack_report *answer);

/* Asks, and reports. Returns true once stall-limit= has passed, with `history` filled in. */
bool stall_tick(struct stall *stall, struct session *session, struct history *history);
void stall_free(struct stall *stall);

#endif
