/*
 * What srun and the parent of a run tell each other, over a socket that srun inherits.
 *
 *   the first srun:  RUN_REQUEST, and then it becomes the parent
 *   the parent:      ATTEMPT_PLAN, to each srun that it starts
 *   its monitor:     ATTEMPT at the launch, SIGNALLED now and then, at the end DETAILS and ATTEMPT
 */
#ifndef IDR_PROTO_ATTEMPT_H
#define IDR_PROTO_ATTEMPT_H

#include <limits.h>

#include "proto/fields.h"
#include "util/limits.h"

/* The number of that socket. */
#define RUN_VARIABLE "SLURM_IDR_TORCH_RUN"

#define FOLDED_NODES_SIZE 60000

/* The numbers here that can only be 0 or 1 are flags. */

/* What srun has read from its options and from Slurm's configuration. */
struct run_request {
    uint32_t job_id;
    uint32_t restarts;
    uint32_t continues;
    uint32_t kill_wait;
    uint32_t has_fixed_nodes; /* the user has named them, or the master */
    uint32_t reads_input;
    uint32_t has_cgroups; /* so no process can leave its step */
    uint32_t is_quiet;
    char srun[PATH_MAX];
    char excluded[FOLDED_NODES_SIZE];
    char node_check[NODE_CHECK_SIZE];
    char site_node_check[NODE_CHECK_SIZE];
};

struct attempt_plan {
    uint32_t restarts; /* so far */
    uint32_t requeues;
    uint32_t is_later;             /* the run has had an attempt already */
    uint32_t tag;                  /* marks every process of the attempt */
    uint32_t delay;                /* in seconds, before the programs start */
    uint32_t overlaps;             /* Slurm still lists the old step */
    uint32_t signal;               /* a warning that came between two attempts, or 0 */
    uint32_t tasks;                /* 0 if any number is right */
    char nodes[FOLDED_NODES_SIZE]; /* "" leaves the choice to Slurm */
    char left_out[FOLDED_NODES_SIZE];
};

extern const struct message_kind run_request_message;
extern const struct message_kind attempt_plan_message;

#endif
