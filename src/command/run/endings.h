/*
 * The part of the policy that says what signals and the job's state mean: a person's cancel, the
 * time limit, or preemption. Nobody tells us which, and a cancel must always win.
 */
#ifndef IDR_RUN_ENDINGS_H
#define IDR_RUN_ENDINGS_H

#include "run/policy.h"

/* Why the attempt has ended, if that was not up to its ranks. It also holds between two attempts.
 */
enum reason endings_find_reason(const struct situation *s);

/* Whether the program has finished with 0, and no signal had asked it to. */
bool endings_has_finished(const struct attempt *attempt);

/* Whether a person has ended the job, or only this srun. */
bool endings_job_is_cancelled(const struct situation *s);
bool endings_run_is_cancelled(const struct situation *s);

/* Whether the last safe moment for a requeue has come. */
bool endings_is_out_of_time(const struct situation *s);

/* When Slurm kills us, if it has begun to end the job or the script; or 0. */
int64_t endings_kill_time(const struct situation *s);

#endif
