/* What the parent of a run has done on the nodes, in side steps. */
#ifndef IDR_RUN_ON_NODE_H
#define IDR_RUN_ON_NODE_H

#include "slurm/job.h"

/* Kills what is left of an attempt. Adds each node that answers to `swept` or to `stuck`. */
void on_node_sweep(struct node_set *swept, struct node_set *stuck, const struct node_set *nodes,
                   const struct job *job, uint32_t tag);

/* The two commands of node-check=, each of which may be "". */
struct node_checks {
    const char *sites;
    const char *users;
};

/* Moves each of `nodes` that answers to `good` or to `bad`. */
void on_node_check(struct node_set *good, struct node_set *bad, struct node_set *nodes,
                   const struct job *job, struct node_checks checks);

/* The nodes' end of these. */
void on_node_answer_sweep(char **words);
void on_node_answer_check(char **words);

#endif
