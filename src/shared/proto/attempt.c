#include "proto/attempt.h"

static const struct field attempt_plan_fields[] = {
    FIELD_NUMBER(1, attempt_plan, restarts),       FIELD_NUMBER(2, attempt_plan, requeues),
    FIELD_NUMBER(3, attempt_plan, is_later),       FIELD_NUMBER(4, attempt_plan, tag),
    FIELD_NUMBER(5, attempt_plan, delay),          FIELD_NUMBER(6, attempt_plan, overlaps),
    FIELD_NUMBER(7, attempt_plan, tasks),          FIELD_TEXT(8, attempt_plan, nodes),
    FIELD_TEXT(9, attempt_plan, left_out),         FIELD_NUMBER(10, attempt_plan, signal),
    FIELD_TEXT(11, attempt_plan, release),         FIELD_NUMBER(12, attempt_plan, starts),
    FIELD_NUMBER(13, attempt_plan, restart_count), {0},
};

const struct message_kind attempt_plan_message = {FRAME_ATTEMPT_PLAN, sizeof(struct attempt_plan),
                                                  attempt_plan_fields};
