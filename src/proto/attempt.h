/*
 * What srun and the parent of a run tell each other, over a socket that srun inherits.
 *
 *   the first srun:  RUN_REQUEST, and then it becomes the parent
 *   the parent:      ATTEMPT_PLAN, to each srun that it starts
 *   that srun:       ATTEMPT at the launch, SIGNALLED now and then, and at the end DETAILS and
 * ATTEMPT
 */
#ifndef IDR_PROTO_ATTEMPT_H
#define IDR_PROTO_ATTEMPT_H

#include <limits.h>

#include "proto/watch.h"

/* The number of that socket. */
#define RUN_VARIABLE "SLURM_IDR_TORCH_RUN"

/* A line for slurmd's log, which a small step of the parent's brings to a bad node. */
#define BAD_NODE_VARIABLE "SLURM_IDR_TORCH_BAD_NODE"

#define FOLDED_NODES_SIZE 60000
#define NO_STEP UINT32_MAX
#define VERDICT_SIZE 2048
#define LABEL_SIZE 256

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

/* Node lists are folded, and dates are seconds since 1970. */
struct attempt {
    /* Known at the launch. */
    uint32_t job_id;
    uint32_t step_id;
    uint32_t node_count;
    uint32_t tasks;
    uint32_t is_heterogeneous;
    uint32_t start;
    char user[LABEL_SIZE];
    char job_name[LABEL_SIZE];
    char partition[LABEL_SIZE];
    char report[PATH_MAX];
    char site_report[PATH_MAX];

    uint32_t end;       /* 0 until it has ended */
    uint32_t failed_at; /* when it last made progress, if it has failed or stalled */
    uint32_t gpus;
    uint32_t outcome;
    uint32_t kind;
    uint32_t exit_code;
    char rule[32];
    char cause[ERROR_MAX];
    char verdict[VERDICT_SIZE];
    char nodes[FOLDED_NODES_SIZE]; /* after a failed start-up, those that we know of */
    char blamed[FOLDED_NODES_SIZE];

    /* For the run's policy. */
    uint32_t stop;
    uint32_t signal; /* the last of Slurm's that matters, or 0 */
    uint32_t signalled_at;
    uint32_t signal_is_paired;
    uint32_t was_warned;      /* the signal of --signal came, and that is not SIGTERM or SIGINT */
    uint32_t failed_to_start; /* no program has run */
    uint32_t was_refused;     /* the step was not the one that the plan asked for */
    uint32_t made_progress;   /* the lines of progress= had begun */
    uint32_t has_own_error;   /* `cause` is the culprits' own, and not that of their victims */
    uint32_t has_setup_error; /* the node could not know that its error was not the job's */
    uint32_t is_outage;       /* it tells of a service that is busy or away */
    uint32_t suspects_node;   /* a crash, a time-out or a network error, which a node can cause */
    uint32_t ignored_sources; /* a bit for each source of health that failed on most nodes */
    uint32_t wait_ms;         /* until the lost nodes have surely ended their ranks */
    char lost[FOLDED_NODES_SIZE];
    char silent[FOLDED_NODES_SIZE]; /* those of them that nothing can reach */
    char bad[FOLDED_NODES_SIZE];    /* by their own word */
};

extern const struct message_kind run_request_message;
extern const struct message_kind attempt_plan_message;
extern const struct message_kind attempt_message;

#endif
