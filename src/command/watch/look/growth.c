#include "watch/look/growth.h"

#define HOUR_MS 3600000.0
/* Growth that has fallen below this share of its average is levelling off. */
#define STEADY_SHARE 0.85
/* Less growth than this share of the limit is too little to say where it will lead. */
#define LEAST_SHARE 0.02

static double find_rate(struct growth_point from, struct growth_point to)
{
    if (to.time <= from.time)
        return 0;
    return ((double)to.mb - (double)from.mb) * HOUR_MS / (double)(to.time - from.time);
}

uint32_t growth_add(struct growth *growth, int64_t now, const struct node_use *use)
{
    const struct growth_point point = {now, use->memory_mb};
    struct growth_point *oldest = &growth->recent[growth->looks % GROWTH_RECENT];
    double average = find_rate(growth->first, point);
    double recent = growth->looks < GROWTH_RECENT ? average : find_rate(*oldest, point);
    bool has_levelled = recent <= 0 || recent < STEADY_SHARE * average;

    if (!growth->looks || !use->limit_mb || has_levelled) {
        *growth =
            (struct growth){.looks = 1, .highest_mb = point.mb, .first = point, .recent = {point}};
        return 0;
    }
    *oldest = point;
    if (point.mb > growth->highest_mb) {
        growth->highest_mb = point.mb;
        growth->highs++;
    }
    uint32_t periods = growth->looks++;
    bool is_steady = 3 * growth->highs >= 2 * periods;
    if (periods < LOOKS_TO_HOLD || !is_steady ||
        point.mb < growth->first.mb + LEAST_SHARE * use->limit_mb)
        return 0;
    double rate = recent < average ? recent : average;
    return rate < UINT32_MAX ? (uint32_t)rate : UINT32_MAX;
}
