/* A task joins its step. */
#ifndef IDR_NODE_JOIN_H
#define IDR_NODE_JOIN_H

#include "host/layout.h"
#include "node/node.h"

/*
 * Waits for the node's other tasks and for the other nodes. It then fills the last part of
 * `facts`, which points into the shared memory. `layout` needs no ranks, choices or GPUs. On
 * failure the user has been told.
 */
int node_join(struct node *node, struct facts *facts, const struct layout *layout);

#endif
