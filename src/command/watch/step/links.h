/* Joins the monitor to the links of the step's nodes, which srun has handed over. */
#ifndef IDR_WATCH_STEP_LINKS_H
#define IDR_WATCH_STEP_LINKS_H

#include "link/connections.h"
#include "link/helper.h"
#include "watch/step/monitor.h"

/* Start with the first three, and zeros. */
struct links {
    const struct step_brief *brief;
    struct channel *srun;
    /* Called for each event that has actions, or that is a signal. */
    void (*on_news)(struct links *links, const struct event *event, unsigned actions);
    struct monitor monitor;
    struct connections connections;
    struct connection **nodes; /* NULL for one that has hung up */
};

/* Receives each node's link from srun, and sends the node its answer. */
bool links_open(struct links *links, const struct step_watch *watch);

/* Runs the monitor until srun sends a frame. Returns false if srun has gone instead. */
bool links_serve(struct links *links, struct frame *frame);

/* Takes in the nodes' last words. Returns when it has asked those with tasks whether they live. */
int64_t links_settle(struct links *links);

#endif
