/* The process that owns a run. srun becomes it once, and it then starts an srun for each attempt.
 */
#ifndef IDR_RUN_PARENT_H
#define IDR_RUN_PARENT_H

#include <signal.h>

#include "link/channel.h"
#include "run/input.h"
#include "run/policy.h"
#include "run/state_file.h"

struct parent {
    struct run_request request;
    char **words; /* srun's command line, which we never look into */
    struct run run;
    struct state_file file;
    bool has_file; /* the job can be requeued, so the run is kept in one */
    bool is_new;   /* nothing was read from it */
    bool has_said_unwritable;
    struct job job;
    struct job
        first_job; /* as it was when the run began; one that is ending no longer shows its size */
    struct situation situation;
    struct input input;

    int signals;
    sigset_t first_mask;
    bool shares_group; /* with srun, which must stay in the terminal's foreground */
    int hold;
    bool script_has_ended;
    int64_t interrupted_at; /* by a single Ctrl-C, after which srun runs on */

    /* The attempt that runs, or else the last one. */
    struct attempt_plan plan;
    struct attempt attempt;
    struct buf details;
    pid_t srun; /* 0 once it has ended */
    struct channel channel;
    bool has_launched;
    bool has_signal_news;
    bool step_is_told_to_end;
    int exit_code;
};

/* `words` are those after "attempts": a descriptor that holds the request, and srun's own. */
int parent_main(int count, char **words);

/* child.c: starts srun by the plan, and returns once the attempt has ended. */
void child_run(struct parent *parent);

/* child.c: handles signals and srun's messages for this long, or until a person interrupts. */
void child_pause(struct parent *parent, int milliseconds);

/* child.c: returns when the job's script has ended, and srun too, or Slurm should have ended them.
 */
void child_await_end(struct parent *parent, bool of_script);

/* questions.c: finds out what the policy has asked. */
void questions_answer(struct parent *parent, const struct decision *question);

/* requeue.c: the run's file. A failure gets one line, and the run goes on. */
void requeue_load_run(struct parent *parent);
void requeue_note_launch(struct parent *parent);
void requeue_save_run(struct parent *parent);
void requeue_forget_run(struct parent *parent);

/* requeue.c: the first asks Slurm, and says why if it refuses. The second follows any requeue. */
bool requeue_job(struct parent *parent);
void requeue_leave(struct parent *parent);

#endif
