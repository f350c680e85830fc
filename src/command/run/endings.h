/*
 * The part of the policy that says what signals and the job's state mean: a person's cancel, the
 * time limit, or preemption. Nobody tells us which, and a cancel must always win.
 */
#ifndef IDR_RUN_ENDINGS_H
#define IDR_RUN_ENDINGS_H

#include "run/policy.h"

/*
 * Why the attempt has ended, if that was not up to its ranks. It also holds between two attempts.
 */
enum reason endings_find_reason(const struct situation *s);

/* What the last attempt's exit means, where its programs have left by themselves. */
enum exit_meaning {
    EXIT_IS_NO_SUCCESS, /* or there is no such attempt */
    EXIT_IS_FINISHED,
    EXIT_IS_UNFINISHED, /* after the time limit's warning, preemption's signal or our own */
    EXIT_IS_STOPPED,    /* soon after any other signal */
    EXIT_IS_IN_DOUBT,   /* with no signal, but where a timer of its own would have ended it */
};

enum exit_meaning endings_read_exit(const struct situation *s);

/* Whether a later time limit could take the doubt away, or an earlier one bring it. */
bool endings_exit_depends_on_limit(const struct situation *s);

/* --signal=B:TERM reaches us where the script has become srun, and we must pass it on. */
bool endings_is_warned_by_sigterm(const struct situation *s);

/* Whether a person has ended the job, or only this srun. */
bool endings_job_is_cancelled(const struct situation *s);
bool endings_run_is_cancelled(const struct situation *s);

/* Whether the last safe moment for a requeue has come. */
bool endings_is_out_of_time(const struct situation *s);

/* When Slurm kills us, if it has begun to end the job or the script; or 0. */
int64_t endings_kill_time(const struct situation *s);

#endif
