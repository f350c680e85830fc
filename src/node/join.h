/* One node's part in a step: slurmstepd prepares it, and each task joins through it. */
#ifndef IDR_NODE_JOIN_H
#define IDR_NODE_JOIN_H

#include "net/ports.h"
#include "node/link.h"
#include "node/shared.h"
#include "step/host.h"

/* Start with client.fd = -1. An error with text in it is kept for the tasks to tell. */
struct node {
    struct settings settings;
    struct host host;
    struct client client;
    struct board board;
    struct ports ports;
    struct gpus gpus; /* the step's */
    struct error failure;
    struct error port_failure; /* matters only where rank 0 runs */
};

/*
 * Waits for the node's other tasks and for the other nodes, then completes `facts`, which then
 * point into the board. `list` is the step's node list. On failure the user has been told.
 */
int node_join(struct node *node, struct facts *facts, const struct rules *rules, const char *list);

/* Fails the step from a task. Of a node's callers, one tells the user. Returns -1. */
int node_fail(struct node *node, const struct facts *facts, const struct error *err);

/* For slurmstepd, when a task has ended: if the others still wait, they wait in vain. */
void node_lose_task(struct node *node);

#endif
