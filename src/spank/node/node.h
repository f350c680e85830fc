/* One node's part in a step: slurmstepd prepares it, and each task inherits a copy. */
#ifndef IDR_NODE_NODE_H
#define IDR_NODE_NODE_H

#include "config/handoff.h"
#include "host/host.h"
#include "host/layout.h"
#include "link/link.h"
#include "link/shared.h"
#include "node/reaper.h"

enum node_mode {
    NODE_LOCAL,  /* srun gave no ticket, or is out of reach */
    NODE_LINKED, /* to srun */
};

enum { HOLDER_KEEPS, HOLDER_TAKES };

/* An error with text in it is kept for the tasks to tell. */
struct node {
    enum node_mode mode;
    char *handoff_text;     /* as srun has sent it, or NULL */
    struct handoff handoff; /* its settings are read only in a task */
    int host_root; /* under watch and in a task, the root folder outside any image; or -1 */
    char cgroups[CGROUPS_SIZE]; /* likewise, the task's /proc/self/cgroup */
    char name[HOST_SIZE];       /* Slurm's NodeName */
    char step[128];             /* the job, the step and the user, for slurmd's log */
    struct host host;
    struct link link;
    struct shared shared;
    int port_holder[2]; /* see ports_hand_over() */
    struct gpus gpus;   /* the step's */
    struct launched_master launched;
    struct reaper reaper;
    uint32_t exits; /* that slurmstepd has seen */
    struct error failure;
    struct error link_failure; /* matters only in a step of several nodes */
};

/* Start with this, and fill in the rest. None can fail: errors are kept. */
void node_init(struct node *node, uint32_t tasks);
void node_expect_watcher(struct node *node);
void node_connect(struct node *node, const struct ticket *ticket, uid_t user);
void node_free(struct node *node);

/* Writes the step's one line to slurmd's log. `world` is NULL if none was formed. */
void node_record(struct node *node, const struct world *world);

/*
 * Fails the step from a task, and returns -1. Of a node's callers, one logs the error, and tells
 * the user unless srun already has.
 */
int node_fail(struct node *node, uint32_t local_rank, const struct error *err, bool user_knows);

/*
 * For slurmstepd, when a task has ended. If the others still wait, they wait in vain. Under watch
 * srun hears how it ended, since its supervisor may have died too.
 */
void node_end_task(struct node *node, uint32_t local_rank, int status);

#endif
