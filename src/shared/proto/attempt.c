#include "proto/attempt.h"

static const struct field run_request_fields[] = {
    FIELD_NUMBER(1, run_request, job_id),
    FIELD_NUMBER(2, run_request, restarts),
    FIELD_NUMBER(3, run_request, continues),
    FIELD_NUMBER(4, run_request, kill_wait),
    FIELD_NUMBER(5, run_request, has_fixed_nodes),
    FIELD_NUMBER(6, run_request, reads_input),
    FIELD_NUMBER(7, run_request, has_cgroups),
    FIELD_NUMBER(8, run_request, is_quiet),
    FIELD_TEXT(9, run_request, srun),
    FIELD_TEXT(10, run_request, excluded),
    FIELD_TEXT(11, run_request, node_check),
    FIELD_TEXT(12, run_request, site_node_check),
    {0},
};

static const struct field attempt_plan_fields[] = {
    FIELD_NUMBER(1, attempt_plan, restarts),
    FIELD_NUMBER(2, attempt_plan, requeues),
    FIELD_NUMBER(3, attempt_plan, is_later),
    FIELD_NUMBER(4, attempt_plan, tag),
    FIELD_NUMBER(5, attempt_plan, delay),
    FIELD_NUMBER(6, attempt_plan, overlaps),
    FIELD_NUMBER(7, attempt_plan, tasks),
    FIELD_TEXT(8, attempt_plan, nodes),
    FIELD_TEXT(9, attempt_plan, left_out),
    FIELD_NUMBER(10, attempt_plan, signal),
    {0},
};

const struct message_kind run_request_message = {FRAME_RUN_REQUEST, sizeof(struct run_request),
                                                 run_request_fields};
const struct message_kind attempt_plan_message = {FRAME_ATTEMPT_PLAN, sizeof(struct attempt_plan),
                                                  attempt_plan_fields};
