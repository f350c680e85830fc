/* The end of a watched step: its report, its record, and what a restart needs to know. */
#ifndef IDR_WATCH_STEP_CONCLUSION_H
#define IDR_WATCH_STEP_CONCLUSION_H

#include "proto/attempt.h"
#include "watch/verdict/history.h"

/* srun fills the first part before the launch, and reads the rest when the session has stopped. */
struct watched_step {
    uint32_t job_id;
    uint32_t step_id;
    uint32_t attempt;
    bool kills_on_bad_exit;
    bool wants_record;
    int64_t start;

    bool is_concluded;
    bool has_verdict;
    int exit_code;
    struct buf record; /* without its end */
    struct attempt result;
};

/* Prints the report, if somebody is to blame. `failure` is why the step was not watched, or NULL.
 */
void conclude_step(struct watched_step *step, struct history *history, int slurm_code,
                   const char *failure);

#endif
