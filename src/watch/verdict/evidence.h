/* What a verdict rests on: the ranks, grouped by how they ended. */
#ifndef IDR_WATCH_VERDICT_EVIDENCE_H
#define IDR_WATCH_VERDICT_EVIDENCE_H

#include "watch/verdict/verdict.h"

struct evidence {
    struct position *positions; /* each one's source is its event */
    struct group *groups;       /* the culprits' first, and then the smallest */
    size_t count;
};

void evidence_gather(struct evidence *evidence, const struct verdict *verdict);
void evidence_free(struct evidence *evidence);

/* The event that stands for a group. */
const struct event *evidence_example(const struct verdict *verdict, const struct group *group);

/* Appends the lines that stand above the verdict, each with its line end. There are at most 20. */
void evidence_write(struct buf *out, const struct verdict *verdict);

#endif
