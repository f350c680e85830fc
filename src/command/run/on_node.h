/* What the parent of a run has done on the nodes, in small steps that run "idr-torch on-node". */
#ifndef IDR_RUN_ON_NODE_H
#define IDR_RUN_ON_NODE_H

#include "run/job.h"
#include "watch/attempt.h"

/* Kills what is left of an attempt. Removes from `nodes` those that confirm that nothing is. */
void on_node_sweep(struct node_set *nodes, const struct job *job, uint32_t tag);

/* Keeps in `nodes` those that find no fault in themselves. Adds to `bad` those that find one. */
void on_node_check(struct node_set *nodes, const struct job *job, const struct run_request *request,
                   struct node_set *bad);

/* The nodes' end of these. `words` are those after "on-node". Returns the exit code. */
int on_node_main(int count, char **words);

#endif
