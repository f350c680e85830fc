/*
 * What a step wastes, by the last look at each of its nodes. This is a pure function of those looks
 * and the time. A false finding is worse than a missed one, so an unknown fact counts for nothing.
 */
#ifndef IDR_WATCH_LOOK_FINDINGS_H
#define IDR_WATCH_LOOK_FINDINGS_H

#include "base/json.h"
#include "watch/look/look.h"

enum waste {
    WASTE_UNUSED_GPU,
    WASTE_SLOWED_GPU,
    WASTE_FEW_CPUS,
    WASTE_UNUSED_FABRIC,
    WASTE_GROWING_MEMORY,
    WASTES
};

/* One node of the step. */
struct seen_node {
    const char *name;
    bool is_seen; /* `look` is recent */
    struct look look;
};

#define NO_TIME_LIMIT INT64_MAX

/* All nodes together. */
struct overview {
    const struct seen_node *nodes;
    size_t count;
    int64_t seconds_left; /* until the job's end; 0 if we do not know */
    /* overview_make() fills the rest. */
    bool has_begun; /* its start-up is over, as far as we can tell */
    bool prints_progress;
    bool has_busy_gpu;
    bool could_use_fabric;
    uint32_t usual_megahertz;
    uint32_t gpus;
    /* Sums over the GPUs that tell each, and how many those are. */
    uint64_t busy;
    uint32_t busy_count;
    uint64_t used_mb;
    uint64_t total_mb;
    uint32_t memory_count;
};

struct overview overview_make(const struct seen_node *nodes, size_t count, int64_t seconds_left);

bool findings_has(const struct overview *all, size_t node, enum waste waste);

/*
 * Appends a few lines for the nodes that are `chosen`, which all have that finding, and the same as
 * the elements of a JSON array.
 */
void findings_write(struct buf *lines, cJSON *json, const struct overview *all, const bool *chosen,
                    enum waste waste);

#endif
