/* Joins the monitor to the links of the step's nodes, which srun has handed over. */
#ifndef IDR_WATCH_STEP_LINKS_H
#define IDR_WATCH_STEP_LINKS_H

#include "link/connections.h"
#include "link/helper.h"
#include "watch/step/monitor.h"

/* Start with the first three, and zeros. */
struct links {
    struct monitor *monitor;
    /* Gives the monitor an event, and returns its actions. */
    unsigned (*handle)(void *owner, const struct event *event);
    void *owner;
    struct connections connections; /* its `epoll` is readable when there is work */
    struct connection **nodes;      /* NULL for one that has hung up; itself NULL once closed */
    int64_t next_tick;
    int64_t next_sample;
};

/* Receives each node's link from srun, names the node in the evidence, and sends it its answer. */
bool links_open(struct links *links, struct channel *srun);
void links_close(struct links *links);

/* Handles what has come, and the time. Call it at least every LINKS_TICK_MS. */
void links_work(struct links *links);
#define LINKS_TICK_MS 250

/* Has the nodes carry out those of the monitor's actions that are theirs. */
void links_send(struct links *links, unsigned actions);

/* Takes in the nodes' last words. Returns when it has asked those with tasks whether they live. */
int64_t links_settle(struct links *links);

#endif
