/*
 * Which nodes still answer. Their kernels do that, so it needs no message, and a suspended job
 * answers as well as a running one.
 */
#ifndef IDR_WATCH_STEP_LIVENESS_H
#define IDR_WATCH_STEP_LIVENESS_H

#include "srun/phase.h"
#include "watch/verdict/history.h"

struct node_life {
    uint32_t exits;    /* that its slurmstepd has reported */
    int64_t closed_at; /* 0 while its link is open */
    bool is_named;     /* the user knows that it is silent */
};

struct liveness {
    struct session *session;
    struct history *history;
    struct node_life *nodes;
    int64_t next_look;
    int64_t hears_half_since;
};

/* Returns false if memory runs out. */
bool liveness_init(struct liveness *liveness, struct session *session, struct history *history);
void liveness_free(struct liveness *liveness);

/* Whether some of the node's tasks have not exited, as far as we know. */
bool liveness_has_tasks(const struct liveness *liveness, uint32_t node);
bool liveness_is_heard(const struct liveness *liveness, uint32_t node);

/* Names the nodes that fall silent. With `may_lose`, returns true once it has marked some as lost.
 */
bool liveness_tick(struct liveness *liveness, bool may_lose);

/* For when Slurm ends the job, and may kill srun before it has a verdict: names the silent nodes.
 */
void liveness_name_silent(struct liveness *liveness);

/* At the end: marks the nodes that have tasks left and do not answer. Takes up to a second. */
void liveness_settle(struct liveness *liveness);

#endif
