/* Who started this process. The environment cannot tell, since a job inherits its submitter's. */
#ifndef IDR_CLI_LAUNCH_ANCESTORS_H
#define IDR_CLI_LAUNCH_ANCESTORS_H

#include <stdbool.h>
#include <sys/types.h>

/* Whether this process is part of a batch script, and not of a step. */
bool ancestors_have_batch_script(void);

/*
 * The nearest mpirun or MPI daemon above us. 0 if a Slurm task is nearer, and 1 if we cannot see.
 */
pid_t ancestors_find_mpi(void);

#endif
