/*
 * Which nodes still answer. Their kernels do that, so it needs no message, and a suspended job
 * answers as well as a running one.
 */
#ifndef IDR_WATCH_STEP_LIVENESS_H
#define IDR_WATCH_STEP_LIVENESS_H

#include "watch/verdict/evidence.h"

struct node_life {
    int64_t heard_at;
    uint32_t exits; /* that its slurmstepd has reported */
    bool is_named;  /* the user knows that it is silent */
    bool has_told_health;
    enum idleness idleness;
};

struct liveness {
    struct evidence *evidence;
    struct buf *notices;
    struct node_life *nodes;
    int64_t now; /* the monitor keeps it up to date */
    int64_t hears_half_since;
};

/* Returns false if memory runs out. */
bool liveness_init(struct liveness *liveness, struct evidence *evidence, struct buf *notices,
                   int64_t now);
void liveness_free(struct liveness *liveness);

/* Whether some of the node's tasks have not exited, as far as we know. */
bool liveness_has_tasks(const struct liveness *liveness, uint32_t node);

/* The same, and the node answers. */
bool liveness_is_present(const struct liveness *liveness, uint32_t node);

/* Appends the nodes with tasks that are present, or those that are not. Returns how many. */
size_t liveness_write_waiting(struct buf *out, const struct liveness *liveness, bool present);

/* Names the nodes that fall silent. With `may_lose`, returns true once it marks some as lost. */
bool liveness_tick(struct liveness *liveness, bool may_lose);

/* In a run, a node that has lost srun kills its own ranks. This is how long that may still take. */
int64_t liveness_time_to_self_kill(const struct liveness *liveness);

/*
 * For when Slurm ends the job, and may kill srun before it has a verdict: names the silent nodes.
 */
void liveness_name_silent(struct liveness *liveness);

/* At the end: marks the nodes that have tasks left, and have not answered since `asked`. */
void liveness_settle(struct liveness *liveness, int64_t asked);

#endif
