/* The search for a step that stands still. Times are those of the monitor's stopwatch. */
#ifndef IDR_WATCH_STEP_STALL_H
#define IDR_WATCH_STEP_STALL_H

#include "config/settings.h"
#include "util/clock.h"
#include "watch/step/liveness.h"

/* Start from {0}. */
struct stall {
    int64_t quiet_since; /* when a rank last printed or ended */
    int64_t asked_at;
    bool has_match; /* the lines of progress= have begun */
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

void stall_note_progress(struct stall *stall, int64_t now);
void stall_take_activity(struct stall *stall, const struct activity *activity, int64_t now);
void stall_take_answer(struct stall *stall, const struct watched_node *node,
                       const struct stack_report *answer);

enum stall_step {
    STALL_WAITS,
    STALL_ASKS,      /* the nodes must be asked for their stacks */
    STALL_ENDS_STEP, /* stall-limit= has passed, and `standstill` stays as it is */
};

/* Its notices go where those of `liveness` do. */
enum stall_step stall_tick(struct stall *stall, const struct liveness *liveness,
                           const struct settings *settings, int64_t now);
/* Appends where the ranks have stood for that long. */
void stall_write(struct buf *out, const struct stall *stall, uint32_t seconds);
void stall_free(struct stall *stall);

#endif
