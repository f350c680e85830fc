#include "watch/frames.h"

static const struct field quote_fields[] = {FIELD_TEXT(1, quoted_line, text), {0}};

/* clang-format off */
#define CAUSE_FIELDS(type) \
    FIELD_TEXT(101, type, cause.text), \
    FIELD_NUMBER(102, type, cause.meaning), \
    FIELD_NUMBER(103, type, cause.kind), \
    FIELD_NUMBER(104, type, cause.flags), \
    FIELD_NUMBER(105, type, cause.age), \
    FIELD_NUMBER(106, type, cause.worker), \
    FIELD_NUMBER(107, type, cause.named_rank), \
    FIELD_NUMBER(108, type, cause.collective.group), \
    FIELD_NUMBER(109, type, cause.collective.awaited), \
    FIELD_NUMBER(110, type, cause.collective.enqueued), \
    FIELD_TEXT(111, type, cause.earlier), \
    FIELD_NUMBER(112, type, cause.earlier_kind), \
    FIELD_TEXT(114, type, cause.sequel), \
    FIELD_LIST(113, type, cause.quote, cause.quote_count, quote_fields)
/* clang-format on */

static const struct field ending_fields[] = {
    FIELD_NUMBER(1, ending, rank), FIELD_NUMBER(2, ending, kind),
    FIELD_NUMBER(3, ending, code), FIELD_NUMBER(4, ending, flags),
    FIELD_TEXT(5, ending, place),  FIELD_NUMBER(6, ending, peak_mb),
    CAUSE_FIELDS(ending),          {0},
};

static const struct field health_fields[] = {
    FIELD_NUMBER(1, health, is_partial),
    FIELD_NUMBER(2, health, answers[HEALTH_GPU].state),
    FIELD_TEXT(3, health, answers[HEALTH_GPU].text),
    FIELD_NUMBER(4, health, answers[HEALTH_PORT].state),
    FIELD_TEXT(5, health, answers[HEALTH_PORT].text),
    FIELD_NUMBER(6, health, answers[HEALTH_SITE_CHECK].state),
    FIELD_TEXT(7, health, answers[HEALTH_SITE_CHECK].text),
    FIELD_NUMBER(8, health, answers[HEALTH_USER_CHECK].state),
    FIELD_TEXT(9, health, answers[HEALTH_USER_CHECK].text),
    FIELD_NUMBER(10, health, lacks_checks),
    {0},
};

static const struct field signalled_fields[] = {
    FIELD_NUMBER(1, signalled, signal), FIELD_NUMBER(2, signalled, reception), {0}};
static const struct field handlers_fields[] = {FIELD_NUMBER(1, handlers, usr1),
                                               FIELD_NUMBER(2, handlers, usr2),
                                               FIELD_NUMBER(3, handlers, term),
                                               FIELD_NUMBER(4, handlers, output_age_ms),
                                               {0}};
static const struct field activity_fields[] = {FIELD_NUMBER(1, activity, matched), {0}};

static const struct field idle_fields[] = {FIELD_NUMBER(1, idle_report, idleness), {0}};
static const struct field progress_fields[] = {
    FIELD_NUMBER(1, progress_report, first_age),
    FIELD_NUMBER(2, progress_report, last_age),
    FIELD_TEXT(3, progress_report, first),
    FIELD_TEXT(4, progress_report, last),
    {0},
};
static const struct field training_fields[] = {
    FIELD_NUMBER(1, training_report, span.series),
    FIELD_NUMBER(2, training_report, span.first),
    FIELD_NUMBER(3, training_report, span.last),
    FIELD_NUMBER(4, training_report, span.first_epoch),
    FIELD_NUMBER(5, training_report, span.last_epoch),
    FIELD_NUMBER(6, training_report, span.total),
    FIELD_NUMBER(7, training_report, span.epoch_length),
    FIELD_NUMBER(8, training_report, span.seconds),
    FIELD_NUMBER(9, training_report, first_age),
    FIELD_NUMBER(10, training_report, last_age),
    FIELD_NUMBER(11, training_report, finite_age),
    FIELD_NUMBER(12, training_report, not_finite_seconds),
    FIELD_NUMBER(13, training_report, has_progress_text),
    {0},
};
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
    CAUSE_FIELDS(stack_report),
    {0},
};

const struct message_kind ending_message = {FRAME_ENDED, sizeof(struct ending), ending_fields};
const struct message_kind signalled_message = {FRAME_SIGNALLED, sizeof(struct signalled),
                                               signalled_fields};
const struct message_kind handlers_message = {FRAME_HANDLERS, sizeof(struct handlers),
                                              handlers_fields};
const struct message_kind activity_message = {FRAME_ACTIVE, sizeof(struct activity),
                                              activity_fields};
const struct message_kind stack_request_message = {FRAME_ASK_STACKS, sizeof(struct stack_request),
                                                   request_fields};
const struct message_kind stack_report_message = {FRAME_STACKS, sizeof(struct stack_report),
                                                  report_fields};
const struct message_kind health_message = {FRAME_HEALTH, sizeof(struct health), health_fields};

const struct message_kind training_message = {FRAME_TRAINING, sizeof(struct training_report),
                                              training_fields};

const struct message_kind idle_message = {FRAME_IDLE, sizeof(struct idle_report), idle_fields};

const struct message_kind progress_message = {FRAME_PROGRESS, sizeof(struct progress_report),
                                              progress_fields};
