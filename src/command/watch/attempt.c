#include "watch/attempt.h"
#include "util/text.h"

static const struct field attempt_fields[] = {
    FIELD_NUMBER(1, attempt, job_id),
    FIELD_NUMBER(2, attempt, step_id),
    FIELD_NUMBER(3, attempt, node_count),
    FIELD_NUMBER(4, attempt, tasks),
    FIELD_NUMBER(5, attempt, is_heterogeneous),
    FIELD_NUMBER(6, attempt, start),
    FIELD_TEXT(7, attempt, user),
    FIELD_TEXT(8, attempt, job_name),
    FIELD_TEXT(9, attempt, partition),
    FIELD_TEXT(10, attempt, report),
    FIELD_TEXT(11, attempt, site_report),
    FIELD_NUMBER(12, attempt, end),
    FIELD_NUMBER(13, attempt, failed_at),
    FIELD_NUMBER(14, attempt, gpus),
    FIELD_NUMBER(15, attempt, outcome),
    FIELD_NUMBER(16, attempt, kind),
    FIELD_NUMBER(17, attempt, exit_code),
    FIELD_TEXT(18, attempt, rule),
    FIELD_TEXT(19, attempt, cause),
    FIELD_TEXT(20, attempt, verdict),
    FIELD_TEXT(21, attempt, nodes),
    FIELD_TEXT(22, attempt, blamed),
    FIELD_NUMBER(23, attempt, stop),
    FIELD_NUMBER(24, attempt, signal),
    FIELD_NUMBER(25, attempt, signalled_at),
    FIELD_NUMBER(26, attempt, signal_is_paired),
    FIELD_NUMBER(27, attempt, was_warned),
    FIELD_NUMBER(28, attempt, was_refused),
    FIELD_NUMBER(29, attempt, made_progress),
    FIELD_NUMBER(30, attempt, has_own_error),
    FIELD_NUMBER(31, attempt, is_outage),
    FIELD_NUMBER(32, attempt, suspects_node),
    FIELD_NUMBER(33, attempt, wait_ms),
    FIELD_TEXT(34, attempt, lost),
    FIELD_TEXT(35, attempt, silent),
    FIELD_TEXT(36, attempt, bad),
    FIELD_NUMBER(37, attempt, failed_to_start),
    FIELD_NUMBER(38, attempt, ignored_sources),
    FIELD_TEXT(39, attempt, command),
    FIELD_NUMBER(40, attempt, failed_to_launch),
    FIELD_NUMBER(41, attempt, culprit),
    {0},
};

const struct message_kind attempt_message = {FRAME_ATTEMPT, sizeof(struct attempt), attempt_fields};

void attempt_write_mark(struct buf *out, uint32_t job_id, uint32_t step_id,
                        const struct handoff *handoff, time_t date)
{
    uint32_t restarts = handoff->attempt;
    uint32_t requeues = handoff->requeues;

    text_add_date(out, "a new attempt begins at %F %T", date);
    buf_printf(out, ", as step %u.%u, after %u restart%s and %u requeue%s", job_id, step_id,
               restarts, text_plural(restarts), requeues, text_plural(requeues));
}
