/* Putting the job back in the queue, with some nodes excluded. */
#ifndef IDR_CLI_RESTART_REQUEUE_H
#define IDR_CLI_RESTART_REQUEUE_H

#include "cli/slurm_job.h"

/* Fails if the job cannot come back without those nodes. The error completes "the job ...". */
int requeue_check(const struct job *job, const struct node_set *bad, struct error *err);

/* Slurm would truncate the batch script's output when the job starts again, so this copies it. */
void requeue_keep_output(uint32_t attempt);

/*
 * A user may exclude nodes only once the job is pending, and by then Slurm is ending the job. It
 * kills the batch script's processes as soon as their shell has gone, but gives a step's task
 * KillWait seconds. So the commands run in a step of their own where they can, and directly only
 * where that step has failed. Each returns whether Slurm is now going to end this process.
 *
 * The first also removes the job's variables from this process.
 */
bool requeue_from_step(const struct job *job, const struct node_set *bad);
bool requeue_directly(const struct job *job, const struct node_set *bad, struct error *err);

#endif
