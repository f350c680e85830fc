/* The files that Slurm gave the batch script for its output. */
#ifndef IDR_RUN_JOB_OUTPUT_H
#define IDR_RUN_JOB_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>

/* Whether our standard output is such a file, and not the one that our messages go to. */
bool job_output_is_apart(void);

/* Call this while the script lives. */
void job_output_find(void);

/*
 * Slurm empties the files when a requeued job starts, unless it appends. This copies each to
 * FILE.attempt-NUMBER. A second call adds only what has come since the first.
 */
void job_output_keep(size_t number);

#endif
