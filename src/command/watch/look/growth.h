/* Whether a step's memory grows steadily. It is given each look's figure, and has no clock. */
#ifndef IDR_WATCH_LOOK_GROWTH_H
#define IDR_WATCH_LOOK_GROWTH_H

#include "watch/look/look.h"

#define GROWTH_RECENT 3U

/* Start from {0}. It covers the present stretch of growth. */
struct growth {
    uint32_t looks;
    uint32_t highs; /* looks that found more than all before */
    uint32_t highest_mb;
    struct growth_point {
        int64_t time; /* in milliseconds */
        uint32_t mb;
    } first, recent[GROWTH_RECENT];
};

/* Returns the growth in MB an hour, or 0 unless it has been steady for long enough. */
uint32_t growth_add(struct growth *growth, int64_t now, const struct node_use *use);

#endif
