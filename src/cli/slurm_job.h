/* What Slurm's commands say about a job and its nodes. */
#ifndef IDR_CLI_SLURM_JOB_H
#define IDR_CLI_SLURM_JOB_H

#include <stdint.h>

#include "job/node_set.h"

/* Runs one of Slurm's commands, without the user's variables that would change its output. */
int slurm_run(struct buf *output, const char *const *command);

/* A job, one element of a job array, or one component of a heterogeneous job. */
struct job_part {
    uint32_t id;
    char name[48]; /* that stands for it alone: "12", "12_3" or "12+1" */
    struct node_set nodes;
    struct node_set required; /* sbatch -w */
    struct node_set excluded;
};

/* Start from {0}. */
struct job {
    char name[48];   /* that stands for all its parts */
    bool is_known;   /* Slurm has answered, if only that there is no such job */
    bool is_running; /* or suspended, and not marked for preemption */
    bool may_requeue;
    struct job_part *parts;
    size_t count;
};

/* Reads the job, with all other components if it is heterogeneous. */
void job_ask(struct job *job, uint32_t id);
void job_free(struct job *job);

/* The reader behind that: adds the lines of "scontrol -o show job" that belong to job `id`. */
void job_read(struct job *job, uint32_t id, char *output);

/* Adds the nodes of the job's steps. Returns whether `step` is among those steps. */
bool job_ask_steps(struct node_set *busy, const struct job *job, uint32_t step);

/* Removes the nodes that are down or not responding, and if asked, those that are drained. */
void nodes_keep_usable(struct node_set *nodes, bool also_drained);

#endif
