/* srun's end of a launch, on a thread of its own. */
#ifndef IDR_SRUN_SESSION_H
#define IDR_SRUN_SESSION_H

#include "config/settings.h"
#include "job/node_set.h"
#include "link/channel.h"
#include "proto/ticket.h"

struct session;

struct session_config {
    struct ticket ticket;
    struct settings settings;
    const struct channel *controller; /* NULL without watch */
    /* In a run: nodes that the step must not have, and its size, or 0 for any. */
    const struct node_set *left_out;
    uint32_t world_size;
    bool is_attempt;
    /* How many tasks the launcher knows to have started, with or without us; 0 if unknown. */
    uint32_t (*launched)(void);
    /* Kills what is left of the step. Both run on the session's thread. */
    void (*end_step)(void);
};

/* Takes over `listener`. Returns NULL on failure. */
struct session *session_start(int listener, const struct session_config *config, struct error *err);

struct session_result {
    bool failed; /* the start-up did */
    struct error failure;
    uint32_t gpus;
    /* The rest is about that failure. The caller frees the sets. */
    bool was_refused;        /* it is not the step that the run needs */
    uint32_t killed_nodes;   /* where a signal that was not ours ended a task */
    uint32_t exited_nodes;   /* where a task exited before our plugin had run in it */
    struct node_set nodes;   /* those of the step that we know of */
    struct node_set missing; /* that dropped out, or never came */
    struct node_set failing; /* that have reported an error */
};

/* Joins the thread, and frees everything. */
struct session_result session_stop(struct session *session);

#endif
