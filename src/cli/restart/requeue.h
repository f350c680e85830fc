/* Putting the job back in the queue, with some nodes excluded. */
#ifndef IDR_CLI_RESTART_REQUEUE_H
#define IDR_CLI_RESTART_REQUEUE_H

#include "cli/slurm_job.h"

/* Fails if the job cannot come back without those nodes. The error completes "the job ...". */
int requeue_check(const struct job *job, const struct node_set *bad, struct error *err);

/* Slurm would truncate the batch script's output when the job starts again, so this copies it. */
void requeue_keep_output(uint32_t attempt);

/* Slurm then ends this process. */
int requeue_job(const struct job *job, const struct node_set *bad, struct error *err);

#endif
