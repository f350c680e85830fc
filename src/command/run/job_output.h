/* The log files that a requeue would empty: the job's own, and those of "srun > FILE". */
#ifndef IDR_RUN_JOB_OUTPUT_H
#define IDR_RUN_JOB_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Call this while the script lives. `script` may be 0. */
void job_output_find(pid_t script);

/* Copies each to FILE.attempt-NUMBER. A second call adds only what has come since the first. */
void job_output_keep(size_t number);

#endif
