/* A small step of our own, with one task on each of some nodes, beside the steps of a job. */
#ifndef IDR_CLI_SIDE_STEP_H
#define IDR_CLI_SIDE_STEP_H

#include "job/node_set.h"

struct side_step {
    const char *name;      /* as squeue and sacct show it */
    const char *job;       /* srun reaches a heterogeneous component only through its leader */
    const char *component; /* NULL unless the job is heterogeneous */
    const struct node_set *nodes;
    const char *command[8]; /* ends with NULL */
    int milliseconds;
};

/* Returns as process_run() does. Call cli_leave_job() first, or srun takes the job's options. */
int side_step_run(struct buf *output, const struct side_step *step);

#endif
