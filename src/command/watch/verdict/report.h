/*
 * What a verdict rests on: the ranks, grouped by how they ended, and the nodes by what they said.
 */
#ifndef IDR_WATCH_VERDICT_REPORT_H
#define IDR_WATCH_VERDICT_REPORT_H

#include "watch/verdict/verdict.h"

struct grouping {
    struct position *positions;
    struct group *groups;
    size_t count;
};

/* A position's source is its rank. The culprits' groups come first, and then the smallest. */
struct grouping report_group_ranks(const struct verdict *verdict);

/* A position's key is the source, and its own source is the answer. */
struct grouping report_group_health(const struct evidence *evidence, enum health_state least);

void grouping_free(struct grouping *grouping);

/* The rank that stands for a group. */
const struct rank *report_example(const struct verdict *verdict, const struct group *group);

/* When the trouble began, or else when the step ended. */
int64_t report_trouble_time(const struct evidence *evidence);

/* Appends the lines that stand above the verdict, each with its line end. There are at most 24. */
void report_write(struct buf *out, const struct verdict *verdict);

#endif
