#include "watch/attempt.h"

#include "util/text.h"

void attempt_write_mark(struct buf *out, uint32_t job_id, uint32_t step_id,
                        const struct handoff *handoff, time_t date)
{
    uint32_t restarts = handoff->restarts;
    uint32_t requeues = handoff->requeues;

    text_add_date(out, "a new attempt begins at %F %T", date);
    buf_printf(out, ", as step %u.%u, after %u restart%s and %u requeue%s", job_id, step_id,
               restarts, text_plural(restarts), requeues, text_plural(requeues));
}
