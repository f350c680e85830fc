/* A node's side of the network check. Only the node's first task runs it. */
#ifndef IDR_NODE_CHECK_H
#define IDR_NODE_CHECK_H

#include "node/node.h"

/* Starts to answer probes, and adds that to the check-in. */
void check_open(struct node *node, struct checkin *checkin);
void check_close(void);

/* Show it every frame from srun. */
void check_take_frame(struct node *node, const struct frame *frame);

/* Runs the probes. Returns whether it has waited for the link meanwhile, up to `milliseconds`. */
bool check_work(struct node *node, int milliseconds);

#endif
