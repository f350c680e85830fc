#include "common/check.h"

static const struct field target_fields[] = {
    FIELD_TEXT(1, probe_target, addr),
    FIELD_NUMBER(2, probe_target, port),
    FIELD_TEXT(3, probe_target, key),
    FIELD_NUMBER(4, probe_target, large),
    {0},
};

static const struct field request_fields[] = {
    FIELD_NUMBER(1, probe_request, milliseconds),
    FIELD_LIST(2, probe_request, targets, count, target_fields),
    {0},
};

static const struct field result_fields[] = {FIELD_NUMBER(1, probe_result, outcome), {0}};

static const struct field report_fields[] = {
    FIELD_LIST(1, probe_report, results, count, result_fields),
    FIELD_TEXT(2, probe_report, ephemeral_ports),
    {0},
};

const struct message_kind probe_request_message = {FRAME_PROBE, sizeof(struct probe_request),
                                                   request_fields};
const struct message_kind probe_report_message = {FRAME_PROBED, sizeof(struct probe_report),
                                                  report_fields};
