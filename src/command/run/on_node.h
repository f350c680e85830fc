/* What a controller has done on the nodes, in side steps. */
#ifndef IDR_RUN_ON_NODE_H
#define IDR_RUN_ON_NODE_H

#include "health/health.h"
#include "slurm/job.h"

/* Each of these two returns false if Slurm allows the job no more steps. */

/* Kills what is left of an attempt. Adds each node that answers to `swept` or to `stuck`. */
bool on_node_sweep(struct node_set *swept, struct node_set *stuck, const struct node_set *nodes,
                   const struct job *job, uint32_t tag);

/* The two commands of node-check=, each of which may be "". */
struct node_checks {
    const char *sites;
    const char *users;
    bool reads_gpus;
};

typedef void health_taker(void *owner, const char *node, const struct health *health);

/* Calls `take` for each of `nodes` that answers, and removes it from them. */
bool on_node_check(struct node_set *nodes, const struct job *job, struct node_checks checks,
                   health_taker *take, void *owner);

/* The nodes' end of these. */
void on_node_answer_sweep(char **words);
void on_node_answer_check(char **words);

#endif
