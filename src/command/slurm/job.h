/* A job and its steps, as Slurm describes them. Dates are seconds since 1970. */
#ifndef IDR_SLURM_JOB_H
#define IDR_SLURM_JOB_H

#include "slurm/commands.h"

enum job_state {
    JOB_UNKNOWN,      /* Slurm has never answered */
    JOB_RUNS,         /* or is in any state that we do not know to be an end */
    JOB_IS_PREEMPTED, /* and runs on for its GraceTime */
    JOB_WAS_PREEMPTED,
    JOB_TIMED_OUT,
    JOB_WAS_REQUEUED,
    JOB_HAS_ENDED, /* in any other way, such as by scancel */
};

/* What we ask squeue about a job. */
enum job_field {
    FIELD_ID,
    FIELD_FULL_ID,
    FIELD_LEADER,
    FIELD_NAME,
    FIELD_STATE,
    FIELD_REASON,
    FIELD_REQUEUES,
    FIELD_MAY_REQUEUE,
    FIELD_IS_BATCH,
    FIELD_SUBMITTED,
    FIELD_START,
    FIELD_END,
    FIELD_PREEMPTED,
    FIELD_TIME_LIMIT,
    FIELD_BATCH_HOST,
    FIELD_NODES,
    FIELD_REQUIRED,
    /* The rest of what it has asked for. */
    FIELD_PARTITION,
    FIELD_ACCOUNT,
    FIELD_QOS,
    FIELD_FEATURES,
    FIELD_RESERVATION,
    FIELD_NODE_COUNT,
    FIELD_TASKS,
    FIELD_CPUS,
    FIELD_CPUS_PER_TASK,
    FIELD_MEMORY,
    FIELD_ALLOCATED,
    FIELD_PER_NODE,
    FIELD_PER_TASK,
    FIELD_PER_JOB,
    JOB_FIELDS
};

/* A job, one element of a job array, or one component of a heterogeneous job. */
struct job_part {
    uint32_t id;
    char name[48]; /* that stands for it alone: "12", "12_3" or "12+1" */
    char *fields[JOB_FIELDS];
    bool is_completing; /* squeue then counts only the nodes that it has not yet left */
    struct node_set nodes;
};

/* How the site preempts this job. We ask only once that has begun. */
struct preemption {
    bool is_known;
    bool suspends;
    bool requeues_at_exit; /* a script that ends within the GraceTime is requeued by Slurm */
    bool keeps_mark;       /* a job that we requeue within it ends as PREEMPTED all the same */
    uint32_t grace;        /* in seconds */
};

/* Start with `id`, and zeros. */
struct job {
    uint32_t id;
    char name[48]; /* that stands for all its parts */
    enum job_state state;
    bool lacks_squeue;
    bool is_batch;
    bool may_requeue;
    bool is_suspended;
    bool has_preempt_time;
    struct preemption preemption;
    uint32_t requeues; /* before the allocation that we run in */
    int64_t submitted;
    int64_t ended_at; /* 0 while it has its nodes */
    /* These stay as they last were while the job had its nodes. */
    int64_t start;
    int64_t end;       /* 0 if it has no limit */
    int64_t limit_end; /* `end`, as we last saw it before a preemption changed it */
    int64_t grace_end; /* 0 unless we have seen it in its GraceTime */
    struct job_part *parts;
    size_t count;
};

/* Reads the job anew, with all its components. If Slurm does not answer, nothing changes. */
bool job_ask(struct job *job);
void job_free(struct job *job);

/* How often the job had been requeued, by the variable that Slurm gives a batch script. */
uint32_t job_requeues_in_env(void);

/* Whether steps can still start in it. */
bool job_has_nodes(const struct job *job);

/* Whether Slurm is taking it off its nodes, or has done so. */
bool job_is_ending(const struct job *job);
void job_add_nodes(struct node_set *set, const struct job *job);

/* Appends a line for each of the job's steps, for parser_next_step(). */
bool job_ask_steps(struct buf *lines, const struct job *job);

/*
 * Appends "ID NAME STATE REASON" for each of the user's jobs, or for those that `name` stands for.
 */
bool jobs_list_own(struct buf *lines, const char *name);

#endif
