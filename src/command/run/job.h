/* A job, as "scontrol -o show job" describes it. */
#ifndef IDR_RUN_JOB_H
#define IDR_RUN_JOB_H

#include <stdint.h>

#include "job/node_set.h"

enum job_state {
    JOB_UNKNOWN,      /* Slurm has not answered */
    JOB_RUNS,         /* or is suspended */
    JOB_IS_PREEMPTED, /* and runs on for its GraceTime */
    JOB_WAS_PREEMPTED,
    JOB_TIMED_OUT,
    JOB_WAS_REQUEUED,
    JOB_HAS_ENDED, /* in any other way, such as by scancel */
};

/* A job, one element of a job array, or one component of a heterogeneous job. */
struct job_part {
    uint32_t id;
    char name[48]; /* that stands for it alone: "12", "12_3" or "12+1" */
    char *line;    /* scontrol's */
    struct node_set nodes;
    struct node_set required; /* sbatch -w */
    struct node_set excluded;
};

/* Start from {0}. */
struct job {
    char name[48]; /* that stands for all its parts */
    enum job_state state;
    bool is_batch;
    bool may_requeue;
    bool has_preempt_time;
    bool is_suspended;
    int64_t start; /* in seconds since 1970 */
    int64_t end;   /* the same; 0 if it has no limit, or no longer runs */
    struct job_part *parts;
    size_t count;
};

/*
 * Adds the lines that belong to job `id`, whose times must be in seconds. `requeues` is how often
 * the job had been requeued when our script started.
 */
void job_read(struct job *job, uint32_t id, uint32_t requeues, char *output);
void job_copy(struct job *to, const struct job *from);
void job_free(struct job *job);

/* Whether steps can still start in it. */
bool job_has_nodes(const struct job *job);

/* Adds the nodes of one part, or with 0 of all. */
void job_add_nodes(struct node_set *set, const struct job *job, uint32_t part);

/* Copies the value of a key such as " Partition=", or "" if there is none. */
void job_get_field(char *value, size_t size, const struct job_part *part, const char *key);

#endif
