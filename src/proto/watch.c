#include "proto/watch.h"

static const struct field quote_fields[] = {FIELD_TEXT(1, quoted_line, text), {0}};

static const struct field ending_fields[] = {
    FIELD_NUMBER(1, ending, rank),
    FIELD_NUMBER(2, ending, kind),
    FIELD_NUMBER(3, ending, code),
    FIELD_NUMBER(4, ending, flags),
    FIELD_NUMBER(5, ending, cause.age),
    FIELD_TEXT(6, ending, cause.text),
    FIELD_NUMBER(7, ending, cause.role),
    FIELD_NUMBER(8, ending, cause.kind),
    FIELD_NUMBER(9, ending, cause.flags),
    FIELD_NUMBER(10, ending, cause.worker),
    FIELD_NUMBER(11, ending, cause.named_rank),
    FIELD_NUMBER(12, ending, cause.collective.group),
    FIELD_NUMBER(13, ending, cause.collective.awaited),
    FIELD_NUMBER(14, ending, cause.collective.enqueued),
    FIELD_TEXT(15, ending, cause.earlier),
    FIELD_LIST(16, ending, cause.quote, cause.quote_count, quote_fields),
    FIELD_TEXT(17, ending, place),
    {0},
};

static const struct field exit_fields[] = {
    FIELD_NUMBER(1, task_exit, rank),
    FIELD_NUMBER(2, task_exit, status),
    FIELD_NUMBER(3, task_exit, signal),
    {0},
};

static const struct field signalled_fields[] = {FIELD_NUMBER(1, signalled, signal), {0}};
static const struct field activity_fields[] = {FIELD_NUMBER(1, activity, matched), {0}};

static const struct field request_fields[] = {FIELD_NUMBER(1, stack_request, serial), {0}};

static const struct field worker_fields[] = {
    FIELD_NUMBER(1, worker_place, rank),
    FIELD_NUMBER(2, worker_place, awaits_peers),
    FIELD_TEXT(3, worker_place, place),
    FIELD_NUMBER(4, worker_place, flags),
    {0},
};

static const struct field report_fields[] = {
    FIELD_NUMBER(1, stack_report, serial),
    FIELD_NUMBER(2, stack_report, still_ms),
    FIELD_LIST(3, stack_report, workers, count, worker_fields),
    FIELD_NUMBER(4, stack_report, unmatched_ms),
    FIELD_TEXT(5, stack_report, cause.text),
    FIELD_NUMBER(6, stack_report, cause.role),
    FIELD_NUMBER(7, stack_report, cause.kind),
    FIELD_NUMBER(8, stack_report, cause.flags),
    FIELD_NUMBER(9, stack_report, cause.worker),
    {0},
};

const struct message_kind ending_message = {FRAME_ENDED, sizeof(struct ending), ending_fields};
const struct message_kind task_exit_message = {FRAME_TASK_EXIT, sizeof(struct task_exit),
                                               exit_fields};
const struct message_kind signalled_message = {FRAME_SIGNALLED, sizeof(struct signalled),
                                               signalled_fields};
const struct message_kind activity_message = {FRAME_ACTIVE, sizeof(struct activity),
                                              activity_fields};
const struct message_kind stack_request_message = {FRAME_ASK_STACKS, sizeof(struct stack_request),
                                                   request_fields};
const struct message_kind stack_report_message = {FRAME_STACKS, sizeof(struct stack_report),
                                                  report_fields};
