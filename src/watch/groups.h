/* Ranks grouped by where they are, for the stall report and for `idr-torch stacks`. */
#ifndef IDR_WATCH_GROUPS_H
#define IDR_WATCH_GROUPS_H

#include <stdint.h>

#include "util/buf.h"

/* The strings are borrowed. */
struct position {
    uint32_t rank;
    const char *node;   /* "" if it is not known */
    const char *place;  /* completes "rank 2 is ...", or starts with "exited" */
    const char *frames; /* ranks whose frames differ are apart; "" to go by the place alone */
};

struct group {
    const struct position *first; /* and the next ones, in rank order */
    size_t count;
};

/* Sorts `positions`. Returns the groups, smallest first, or NULL; the caller frees them. */
struct group *groups_make(struct position *positions, size_t count, size_t *group_count);

void group_write_ranks(struct buf *out, const struct group *group);
void group_write_nodes(struct buf *out, const struct group *group, size_t limit);

/* Appends "rank 2 on n2" or "ranks 0-1,3". */
void group_write_subject(struct buf *out, const struct group *group, bool with_nodes);

/* The same, and then "is in load_batch (train.py:35)". */
void group_write(struct buf *out, const struct group *group, bool with_nodes);

/* Appends the smallest groups and the largest, with semicolons between. */
void groups_write_line(struct buf *out, struct position *positions, size_t count);

#endif
