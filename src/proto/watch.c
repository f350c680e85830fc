#include "proto/watch.h"

static const struct field ending_fields[] = {
    FIELD_NUMBER(1, ending, rank),
    FIELD_NUMBER(2, ending, kind),
    FIELD_NUMBER(3, ending, code),
    FIELD_NUMBER(4, ending, flags),
    FIELD_NUMBER(5, ending, cause_age),
    FIELD_TEXT(6, ending, cause),
    {0},
};

static const struct field request_fields[] = {
    FIELD_NUMBER(1, stack_request, round),
    FIELD_NUMBER(2, stack_request, is_first),
    {0},
};

static const struct field worker_fields[] = {
    FIELD_NUMBER(1, worker_place, rank),
    FIELD_NUMBER(2, worker_place, awaits_peers),
    FIELD_TEXT(3, worker_place, place),
    {0},
};

static const struct field report_fields[] = {
    FIELD_NUMBER(1, stack_report, round),
    FIELD_NUMBER(2, stack_report, still_ms),
    FIELD_LIST(3, stack_report, workers, count, worker_fields),
    {0},
};

const struct message_kind ending_message = {FRAME_ENDED, sizeof(struct ending), ending_fields};
const struct message_kind stack_request_message = {FRAME_ASK_STACKS, sizeof(struct stack_request),
                                                   request_fields};
const struct message_kind stack_report_message = {FRAME_STACKS, sizeof(struct stack_report),
                                                  report_fields};
