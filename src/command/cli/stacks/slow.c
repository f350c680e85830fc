/*
 * In a synchronous training every rank takes as long as the slowest. So a slow rank does not show
 * in its time, but in where the time goes: it has more in some function, and the others wait more.
 */
#include "cli/stacks/slow.h"

#include <stdlib.h>
#include <string.h>

/* A rank that is 30% slower has about 0.23 more of its time in one place. */
#define LEAST_EXCESS 0.12
#define LEAST_LESS_WAITING 0.08
/* The excess must be this many standard errors of the sampling, squared. */
#define SIGMAS_SQUARED 16
#define FUNCTIONS_MAX 256U

/* Frames are "function (file:line)". */
static bool same_function(const struct spot *spot, const struct function_time *function)
{
    const char *colon = strrchr(spot->frame, ':');

    if (spot->waits != function->waits)
        return false;
    if (!colon)
        return strcmp(spot->frame, function->frame) == 0;
    return strncmp(spot->frame, function->frame, (size_t)(colon + 1 - spot->frame)) == 0;
}

static uint32_t count_samples(const struct answer *answer)
{
    uint32_t total = 0;

    for (size_t i = 0; i < answer->spots.count; i++)
        total += answer->spots.items[i].samples;
    return total;
}

/* With NULL for `function`, the share of all waiting. */
static double share_of(const struct answer *answer, const struct function_time *function)
{
    uint32_t inside = 0;

    for (size_t i = 0; i < answer->spots.count; i++) {
        const struct spot *spot = &answer->spots.items[i];
        if (function ? same_function(spot, function) : spot->waits)
            inside += spot->samples;
    }
    if (inside)
        return (double)inside / count_samples(answer);
    return 0;
}

static void add_spot(struct timing *timing, const struct spot *spot, uint32_t total)
{
    struct function_time *function = timing->functions;

    while (function < timing->functions + timing->function_count && !same_function(spot, function))
        function++;
    if (function == timing->functions + FUNCTIONS_MAX)
        return;
    if (function == timing->functions + timing->function_count)
        timing->function_count++;
    if (!function->frame || spot->samples > function->samples)
        *function = (struct function_time){spot->frame, spot->samples, spot->waits, function->mean};
    function->mean += (double)spot->samples / total / (double)timing->ranks;
}

static int by_value(const void *a, const void *b)
{
    double left = *(const double *)a;
    double right = *(const double *)b;

    return (left > right) - (left < right);
}

static int by_time(const void *a, const void *b)
{
    return by_value(&((const struct function_time *)b)->mean,
                    &((const struct function_time *)a)->mean);
}

struct ranks {
    const struct answer **items; /* those with samples */
    size_t count;
    double *shares; /* room to sort in */
};

/* Of the two in the middle it takes the one less like a slow rank, so that half may be slow. */
static double usual_share(const struct ranks *ranks, const struct function_time *function)
{
    bool is_waiting = !function || function->waits;

    for (size_t i = 0; i < ranks->count; i++)
        ranks->shares[i] = share_of(ranks->items[i], function);
    qsort(ranks->shares, ranks->count, sizeof *ranks->shares, by_value);
    return ranks->shares[is_waiting ? ranks->count / 2 : (ranks->count - 1) / 2];
}

static bool stands_out(const struct ranks *ranks, const struct answer *rank, double share,
                       double usual, double usual_waiting)
{
    double excess = share - usual;
    double variance = (share * (1 - share) + usual * (1 - usual) + 0.01) / count_samples(rank);

    if (excess < LEAST_EXCESS || excess * excess < SIGMAS_SQUARED * variance)
        return false;
    if (usual_waiting >= LEAST_LESS_WAITING)
        return usual_waiting - share_of(rank, NULL) >= LEAST_LESS_WAITING;
    /*
     * On GPUs the others may wait in any line, such as loss.item(). Then only a majority can tell.
     */
    return ranks->count > 2 && share >= 2 * usual;
}

static void find_where_others_are(struct timing *timing, const struct ranks *ranks,
                                  const struct answer *slow)
{
    double most = 0;

    for (size_t i = 0; i < timing->function_count; i++) {
        const struct function_time *function = &timing->functions[i];
        double lack = usual_share(ranks, function) - share_of(slow, function);
        if (lack > most) {
            most = lack;
            timing->others_frame = function->frame;
            timing->others_wait = function->waits;
        }
    }
}

/* The function's line in which this rank has the most samples. */
static const char *busiest_frame(const struct answer *rank, const struct function_time *function)
{
    const struct spot *found = NULL;

    for (const struct spot *spot = rank->spots.items; spot < rank->spots.items + rank->spots.count;
         spot++)
        if (same_function(spot, function) && (!found || spot->samples > found->samples))
            found = spot;
    if (found)
        return found->frame;
    return function->frame;
}

static void find_slow(struct timing *timing, const struct ranks *ranks)
{
    double waiting = usual_share(ranks, NULL);
    const struct function_time *worst = NULL;
    const struct answer *slowest = NULL;

    for (const struct function_time *at = timing->functions;
         at < timing->functions + timing->function_count; at++) {
        double usual = usual_share(ranks, at);
        for (size_t i = 0; !at->waits && i < ranks->count; i++) {
            double share = share_of(ranks->items[i], at);
            if (share - usual <= timing->slow_share - timing->others_share ||
                !stands_out(ranks, ranks->items[i], share, usual, waiting))
                continue;
            worst = at;
            slowest = ranks->items[i];
            timing->slow_share = share;
            timing->others_share = usual;
        }
    }
    if (!slowest)
        return;
    for (size_t i = 0; i < ranks->count; i++)
        if (stands_out(ranks, ranks->items[i], share_of(ranks->items[i], worst),
                       timing->others_share, waiting))
            timing->slow[timing->slow_count++] = ranks->items[i]->position;
    timing->slow_frame = busiest_frame(slowest, worst);
    find_where_others_are(timing, ranks, slowest);
}

void timing_make(struct timing *timing, const struct answer *answers, size_t count)
{
    struct ranks ranks = {calloc(count + 1, sizeof(const struct answer *)), 0,
                          calloc(count + 1, sizeof *ranks.shares)};

    *timing = (struct timing){.functions = calloc(FUNCTIONS_MAX, sizeof *timing->functions),
                              .slow = calloc(count + 1, sizeof *timing->slow)};
    for (size_t i = 0;
         ranks.items && ranks.shares && timing->functions && timing->slow && i < count; i++)
        if (count_samples(&answers[i]))
            ranks.items[ranks.count++] = &answers[i];
    timing->ranks = ranks.count;
    for (size_t i = 0; i < ranks.count; i++)
        for (size_t k = 0; k < ranks.items[i]->spots.count; k++)
            add_spot(timing, &ranks.items[i]->spots.items[k], count_samples(ranks.items[i]));
    if (ranks.count) {
        qsort(timing->functions, timing->function_count, sizeof *timing->functions, by_time);
        find_slow(timing, &ranks);
    }
    free(ranks.items);
    free(ranks.shares);
}

void timing_free(struct timing *timing)
{
    free(timing->functions);
    free(timing->slow);
}
