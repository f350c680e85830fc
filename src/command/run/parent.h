/*
 * The process that owns a run. srun becomes it once, and it then starts an srun for each attempt.
 * It gathers facts and carries out what the policy decides.
 */
#ifndef IDR_RUN_PARENT_H
#define IDR_RUN_PARENT_H

#include "run/journal.h"
#include "run/policy.h"

/* Start with the request and the run's two hashes, and zeros. */
struct parent {
    struct run_request request;
    struct run run;
    struct journal journal;
    struct situation situation;
    struct attempt_plan plan;
    struct attempt attempt; /* the one that runs, or else the last */
    struct buf details;
    struct buf last_line; /* about what follows the attempt, for notify= */
    int64_t asked_at;     /* when Slurm last answered about the job */
    /* The present wait, which gets one line once it has gone on for a while. */
    struct {
        enum next next;
        enum why why;
        int64_t began;
        bool is_told;
    } wait;
};

/* Returns srun's exit code. */
int parent_run(struct parent *parent);

/* questions.c: finds out what the policy has asked. Returns false if no answer has come. */
bool questions_answer(struct parent *parent, const struct decision *question);
void questions_forget(struct answers *answers);

/* finish.c: at the end of a run, and in the process that stays until the script's end. */
void finish_run(struct parent *parent);
void finish_job(struct parent *parent);

/* child.c is the rest: processes and signals. It keeps the situation up to date. */

/* `words` are those after "attempts": a descriptor that holds the request, and srun's own. */
int parent_main(int count, char **words);

void child_start(struct parent *parent);
void child_interrupt(struct parent *parent);
void child_end_script(struct parent *parent);

/* Returns after this long, or as soon as the situation changes. */
void child_pause(struct parent *parent, int milliseconds);

/* Leaves a process that calls finish_job() when the script ends. False if no script is running. */
bool child_stay_for_script(struct parent *parent);

#endif
