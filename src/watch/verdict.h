/* Which rank is to blame for a step's end. It follows from the recorded events alone. */
#ifndef IDR_WATCH_VERDICT_H
#define IDR_WATCH_VERDICT_H

#include "proto/watch.h"

/* Times are in milliseconds, and above 0. */
struct event {
    uint32_t rank;
    uint32_t node;
    uint8_t kind; /* these three as in struct ending */
    uint8_t code;
    uint8_t flags;
    int64_t time;  /* of its end */
    int64_t onset; /* of its cause, or else the same */
    const char *cause;
};

struct watched_node {
    const char *name;
    uint32_t tasks;
    uint32_t events;
    int64_t broken; /* when its link died without being closed; 0 if it did not */
};

struct history {
    uint32_t world_size;
    struct event *events; /* at most one for each rank, in order of arrival */
    size_t count;
    struct watched_node *nodes;
    uint32_t node_count;
    int64_t end;
    bool slurm_failed; /* srun's own exit code is not 0 */
    /* Where stall-limit= ended the step. */
    const char *stall; /* the report; NULL otherwise */
    int64_t stall_began;
    bool all_awaited_peers;
};

/* Whether this event starts the other ranks' grace. */
bool event_is_failure(const struct event *event);

/* Appends the verdict, or nothing where no rank is to blame. Returns srun's exit code, or 0. */
int verdict_write(struct buf *out, const struct history *history);

#endif
