/*
 * What we know of a program's checkpoints, and which one it is given. All this is pure. Dates are
 * milliseconds since 1970, by the file server's clock unless they say otherwise.
 */
#ifndef IDR_RUN_CHECKPOINTS_H
#define IDR_RUN_CHECKPOINTS_H

#include <limits.h>

#include "run/run.h"

struct checkpoint {
    char path[PATH_MAX];
    int64_t written_at;
    uint64_t bytes;
    uint32_t files;
};

#define CHECKPOINTS_KEPT 4U

/* The matches of checkpoint= that were written last, the newest first. */
struct checkpoints {
    int64_t measured_at; /* by our own clock */
    size_t count;
    struct checkpoint items[CHECKPOINTS_KEPT];
};

/* The one that the next attempt is given. It is NULL only if there is no match at all. */
const struct checkpoint *checkpoints_choose(const struct checkpoints *all, const struct run *run);

/* The one before the one that the last attempt was given, or NULL. */
const struct checkpoint *checkpoints_find_older(const struct checkpoints *all,
                                                const struct run *run);

/* Notes that an attempt is given this one, and that those after it were passed over. */
void checkpoints_give(struct run *run, const struct checkpoints *all,
                      const struct checkpoint *given);

/* One save, as our looks have followed it. */
struct save {
    int64_t written_at;
    uint64_t bytes;
    uint32_t files;
    uint32_t name;           /* a hash of its path */
    int64_t unchanged_since; /* by our own clock */
};

/* Start from {0}. A program may keep one checkpoint alone, so we remember the one before. */
struct saves {
    struct save latest;
    struct save before;
    int64_t looked_at; /* by our own clock */
    int64_t next_look; /* the same; a look must leave the file server in peace for a while */
};

void saves_take_look(struct saves *saves, const struct checkpoints *all, int64_t began,
                     int64_t now);

/* When the latest was written, or the one before it if the latest is smaller and `may_be_cut`. */
int64_t saves_find_last(const struct saves *saves, bool may_be_cut);

/* The time between the last two saves, if both were made since `start`; or 0. */
int64_t saves_find_interval(const struct saves *saves, int64_t start);

/*
 * Whether the latest is as large as the one before, and has been still. The program's output tells
 * the rest.
 */
bool saves_look_finished(const struct saves *saves, int64_t start);

#endif
