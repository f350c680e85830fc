/*
 * How a run begins. The user's srun leaves a RUN_REQUEST, and becomes the controller. That starts
 * an srun for each attempt, and sends it an ATTEMPT_PLAN over a socket that it inherits. The same
 * socket then carries the messages of link/helper.h.
 */
#ifndef IDR_PROTO_ATTEMPT_H
#define IDR_PROTO_ATTEMPT_H

#include <limits.h>
#include <sys/types.h>

#include "config/settings.h"
#include "proto/fields.h"
#include "util/limits.h"
#include "util/release.h"

/* The number of that socket. */
#define RUN_VARIABLE "SLURM_IDR_TORCH_RUN"

/* The checkpoint that an attempt is given. Tasks see it under its public name alone. */
#define CHECKPOINT_VARIABLE "SLURM_IDR_TORCH_CHECKPOINT"

#define FOLDED_NODES_SIZE 60000

/*
 * What srun has read from its options and from Slurm's configuration. It is a plain struct, since
 * srun has just seen that the command is of its release.
 */
struct run_request {
    struct settings settings;
    uint32_t job_id;
    pid_t script; /* the batch script that has started srun, or 0 */
    uint32_t kill_wait;
    uint32_t node_count;  /* that srun asks for; 0 if it leaves that to Slurm */
    uint32_t program_at;  /* among srun's words; 0 if we do not know */
    bool has_fixed_nodes; /* the user has named them, or the master */
    bool reads_input;
    bool has_cgroups; /* so no process can leave its step */
    char cluster[HOST_SIZE];
    char srun[PATH_MAX];
    char command[COMMAND_NAME_SIZE];
    char excluded[FOLDED_NODES_SIZE];
};

/* The plugin may be upgraded while a run lasts, so this has tagged fields. 0 or 1 is a flag. */
struct attempt_plan {
    uint32_t restarts; /* so far */
    uint32_t requeues;
    uint32_t starts;               /* of the program, before this one */
    uint32_t restart_count;        /* for SLURM_RESTART_COUNT */
    uint32_t is_later;             /* the run has had an attempt already */
    uint32_t tag;                  /* marks every process of the attempt */
    uint32_t delay;                /* in seconds, before the programs start */
    uint32_t overlaps;             /* Slurm still lists the old step */
    uint32_t signal;               /* a warning that came between two attempts, or 0 */
    uint32_t tasks;                /* 0 if any number is right */
    char release[RELEASE_SIZE];    /* the controller's */
    char nodes[FOLDED_NODES_SIZE]; /* "" leaves the choice to Slurm */
    char left_out[FOLDED_NODES_SIZE];
};

extern const struct message_kind attempt_plan_message;

#endif
