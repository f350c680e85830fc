/* srun's search for a step that stands still. */
#ifndef IDR_WATCH_STEP_STALL_H
#define IDR_WATCH_STEP_STALL_H

#include "util/clock.h"
#include "watch/step/liveness.h"

/* Start from {0}, and call stall_note_progress(). */
struct stall {
    struct stopwatch quiet;   /* since any rank printed or ended */
    struct stopwatch elapsed; /* since the last request */
    bool has_match;           /* a line has contained the text of progress= */
    uint32_t serial;
    bool has_asked;
    bool is_asking;
    bool is_reported;
    int64_t mute_since; /* since when some tasks on live nodes have given no answer; or 0 */
    /* The answers to the last request. */
    uint32_t answers;
    int64_t still;
    struct standstill standstill; /* it owns its texts */
};

void stall_note_progress(struct stall *stall);
void stall_take_activity(struct stall *stall, const struct activity *activity);
void stall_take_answer(struct stall *stall, const char *node, const struct stack_report *answer);

/* Asks, and reports. Returns true once stall-limit= has passed; `standstill` then stays as it is.
 */
bool stall_tick(struct stall *stall, const struct liveness *liveness);
void stall_free(struct stall *stall);

#endif
