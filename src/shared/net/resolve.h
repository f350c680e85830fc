/* Name look-ups that end by a deadline of ours. */
#ifndef IDR_NET_RESOLVE_H
#define IDR_NET_RESOLVE_H

#include <stdbool.h>
#include <stdint.h>

#include "util/limits.h"

#define RESOLVED_MAX 32U

struct resolved {
    uint32_t count; /* 0 if the name is unknown, or no answer came in time */
    bool timed_out;
    char addresses[RESOLVED_MAX][IP_SIZE];
};

/* Returns within three seconds. */
void resolve(struct resolved *result, const char *name);

#endif
