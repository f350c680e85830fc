/* What a node's plugin can do beyond protocol 1. A node lists its capabilities in its HELLO. */
#ifndef IDR_PROTO_CAPABILITY_H
#define IDR_PROTO_CAPABILITY_H

#include <stdint.h>

#include "util/release.h"

/* These numbers travel. */
enum capability {
    CAN_SETTINGS = 1, /* reads the layers that srun hands on */
    CAN_CHECK = 2,
    CAN_WATCH = 4,
    CAN_WATCH_FACTS = 8, /* its slurmstepd passes on exits, and its ranks' text ends nothing */
    CAN_ALL = CAN_SETTINGS | CAN_CHECK | CAN_WATCH | CAN_WATCH_FACTS,
};

enum release capability_since(enum capability capability);

/* The release of a node that has these capabilities. A later one than ours counts as ours. */
enum release capabilities_release(uint32_t capabilities);

#endif
