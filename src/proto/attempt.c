#include "proto/attempt.h"

static const struct field fields[] = {
    FIELD_NUMBER(1, attempt, job_id),
    FIELD_NUMBER(2, attempt, step_id),
    FIELD_NUMBER(3, attempt, restarts),
    FIELD_NUMBER(4, attempt, tasks),
    FIELD_NUMBER(5, attempt, program_words),
    FIELD_NUMBER(6, attempt, has_fixed_master),
    FIELD_NUMBER(7, attempt, outcome),
    FIELD_NUMBER(8, attempt, kind),
    FIELD_NUMBER(9, attempt, exit_code),
    FIELD_NUMBER(10, attempt, was_stopped),
    FIELD_NUMBER(11, attempt, seconds),
    FIELD_NUMBER(12, attempt, wait_ms),
    FIELD_TEXT(13, attempt, cause),
    FIELD_TEXT(14, attempt, nodes),
    FIELD_TEXT(15, attempt, blamed),
    FIELD_TEXT(16, attempt, lost),
    FIELD_TEXT(17, attempt, report),
    FIELD_TEXT(18, attempt, site_report),
    FIELD_NUMBER(19, attempt, has_own_error),
    FIELD_NUMBER(20, attempt, has_silent_node),
    {0},
};

const struct message_kind attempt_message = {FRAME_ATTEMPT, sizeof(struct attempt), fields};
