/*
 * MaxStepCount counts every step that a job has ever made, and each of our questions to its nodes
 * is one. So we stop asking in time to leave the job its last steps. Slurm does not show that
 * count, and we learn it only from our own step's number. A file in the state folder keeps that we
 * have stopped.
 */
#ifndef IDR_CLI_STEP_BUDGET_H
#define IDR_CLI_STEP_BUDGET_H

#include "slurm/job.h"

/* Fails if the job's nodes must not be asked any more. */
int step_budget_check(const struct job *job, struct error *err);

/* Call it with the output of a side step. */
void step_budget_note(const struct job *job, const struct buf *output);

#endif
