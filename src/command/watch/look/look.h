/*
 * One look at what a step uses on one node. watch takes one each minute, and "status" one at once.
 */
#ifndef IDR_WATCH_LOOK_LOOK_H
#define IDR_WATCH_LOOK_LOOK_H

#include "health/gpu_use.h"
#include "proto/fields.h"

/* How long one look watches the CPUs and the GPUs. */
#define LOOK_SPAN_MS 1000

enum fabric { FABRIC_UNKNOWN, FABRIC_ABSENT, FABRIC_UNUSED, FABRIC_IN_USE, FABRIC_NOT_NEEDED };

/* A step with no progress= is in neither of the last two. */
enum training { TRAINING_UNKNOWN, TRAINING_HAS_NOT_BEGUN, TRAINING_HAS_BEGUN };

/* What could not be read is 0. */
struct node_use {
    /* Of the processes that are bound to the same few CPUs, and wait most for them. */
    uint32_t cpus;
    uint32_t run_percent; /* each of these two is in percent of one CPU */
    uint32_t wait_percent;
    uint32_t fabric;
    uint32_t memory_mb; /* without the page cache */
    uint32_t limit_mb;
    uint32_t rank_peak_mb;
    /* Only a watched step has the past that these need. */
    uint32_t growth_mb; /* in an hour, if the memory has grown steadily */
    uint32_t training;
    uint32_t has_worked; /* 1 if a GPU has been busy in some look */
};

struct look {
    struct node_use node;
    struct gpu_uses gpus;
};

extern const struct message_kind look_message;

/*
 * A minute. The tests shorten it with IDR_TORCH_LOOK_MS, and every wait of looks shrinks with it.
 */
int64_t look_period_ms(void);

/* A finding must have held for this many periods. */
#define LOOKS_TO_HOLD 10

#endif
