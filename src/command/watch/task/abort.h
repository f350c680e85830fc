/*
 * MPI has Slurm kill a step just as scancel does: at MPI_Abort, and under PMIx as soon as a
 * rank has died, even if its wrapper still runs. That kill takes the supervisors too. So a
 * supervisor leaves the line that explains it with slurmstepd, for as long as such a kill may
 * follow.
 */
#ifndef IDR_WATCH_TASK_ABORT_H
#define IDR_WATCH_TASK_ABORT_H

#include "watch/task/board.h"

/* Start with the first two, and zeros. */
struct abort_watch {
    const struct node_part *node;
    bool has_pmix;
    int64_t noted_at;
    unsigned searches;
};

/* Call it with what the task writes to its standard error. */
void abort_take_output(struct abort_watch *watch, const char *bytes, size_t len);

/* Call it once a second. */
void abort_forget_old_note(struct abort_watch *watch);

#endif
