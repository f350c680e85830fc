/* Ranks that have something in common: where they are, or how they ended. */
#ifndef IDR_WATCH_VERDICT_GROUPS_H
#define IDR_WATCH_VERDICT_GROUPS_H

#include <stdint.h>

#include "base/json.h"
#include "watch/frames.h"

/* One rank. The strings are borrowed, and NULL counts as "". */
struct position {
    uint32_t rank;
    const char *node;
    /* Ranks are one group if these three are the same. */
    uint64_t key;
    const char *place; /* completes "rank 2 is ...", or with `has_exited` "rank 2 has ..." */
    const char *frames;
    bool has_exited;
    bool is_unranked; /* a worker whose rank we do not know; `rank` is its task's */
    bool awaits_peers;
    bool error_is_own; /* and nothing ordinary was printed after it */
    uint8_t fault;     /* the error's enum fault_kind */
    const char *error; /* the last that it printed */
    const void *source;
};

struct group {
    const struct position *first; /* and the next ones, in rank order */
    size_t count;
};

/*
 * Sorts `positions`. Returns the groups, which the caller frees, or NULL. The likeliest culprit
 * comes first: a group with an error of its own, and then the smallest.
 */
struct group *groups_make(struct position *positions, size_t count, size_t *group_count);

/* Whether the first group stands out from the others enough to be blamed for a stall. */
bool groups_have_odd_one(const struct group *groups, size_t count);

void group_write_nodes(struct buf *out, const struct group *group, size_t limit);

/* Appends "rank 2 on n2" or "ranks 0-1,3". `noun` is "rank" or "task". */
void group_write_subject(struct buf *out, const struct group *group, const char *noun,
                         bool with_nodes);

/* The same, and then "is in load_batch (train.py:35)", and its last error. */
void group_write(struct buf *out, const struct group *group, bool with_nodes);

/* Appends the first groups and the largest, with semicolons between. */
void groups_write_line(struct buf *out, const struct group *groups, size_t count);

/* Appends the members "ranks" and "nodes" of a JSON object. */
void group_write_json(cJSON *object, const struct group *group);

#endif
