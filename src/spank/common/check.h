/* The messages of the network check. */
#ifndef IDR_COMMON_CHECK_H
#define IDR_COMMON_CHECK_H

#include "common/probe.h"
#include "proto/fields.h"

struct probe_request {
    uint32_t milliseconds;
    uint32_t count;
    struct probe_target targets[PROBE_TARGETS_MAX];
};

struct probe_result {
    uint32_t outcome;
};

struct probe_report {
    uint32_t count;
    struct probe_result results[PROBE_TARGETS_MAX]; /* in the order of the targets */
    char ephemeral_ports[16];                       /* "LO-HI", after a failure */
};

extern const struct message_kind probe_request_message;
extern const struct message_kind probe_report_message;

#endif
