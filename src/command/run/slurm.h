/* All that we ask of Slurm's commands. */
#ifndef IDR_RUN_SLURM_H
#define IDR_RUN_SLURM_H

#include "run/job.h"

/*
 * Runs one of them as process_run() does. It gets none of the variables that would change its
 * output, or that would make an srun take the calling job's options as its own.
 */
int slurm_run(struct buf *output, const char *const *command, int milliseconds);

#define SLURM_ANSWER_MS 30000

/* How often this job had been requeued when its script started. */
uint32_t slurm_count_requeues(void);

/* Reads the job anew, with all other components if it is heterogeneous. */
void slurm_ask_job(struct job *job, uint32_t id);

enum step_listing { STEP_UNKNOWN, STEP_IS_LISTED, STEP_HAS_GONE };

/* Slurm lists a step until its last process has gone. Adds the nodes of the other steps to `busy`.
 */
enum step_listing slurm_ask_step(struct node_set *busy, const struct job *job, uint32_t step);

/* Adds the cluster's nodes that are down or do not respond, and those that are drained. */
void slurm_ask_nodes(struct node_set *down, struct node_set *drained);

/* Whether Slurm appends to the job's output files after a requeue, and does not empty them. */
bool slurm_appends(void);

/* Whether Slurm could ever run the job without these nodes. In doubt it says yes. */
bool slurm_can_exclude(const struct job *job, const struct node_set *nodes);

/* Never revives a job that somebody has cancelled meanwhile. Reads the job anew. */
int slurm_requeue(struct job *job, struct error *err);

/* Slurm takes this only from a job that has been requeued. */
void slurm_exclude(const struct job *job, const struct node_set *nodes);

/* A small step of our own, with one task on each of some nodes, beside the steps of a job. */
struct side_step {
    const char *name;      /* as squeue and sacct show it */
    const char *job;       /* srun reaches a heterogeneous component only through its leader */
    const char *component; /* NULL unless the job is heterogeneous */
    const struct node_set *nodes;
    bool is_like_job;       /* it gets the job's GPUs, and starts in our folder */
    const char *bad_node;   /* a line for slurmd's log, or NULL */
    const char *command[8]; /* ends with NULL */
    int milliseconds;
};

int slurm_run_side_step(struct buf *output, const struct side_step *step);

/* The same on nodes of any of the job's parts. It fills in `job` and `component`. */
void slurm_run_in_job(struct buf *output, const struct job *job, struct side_step step);

#endif
