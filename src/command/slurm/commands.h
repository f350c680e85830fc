/* Running Slurm's own commands, and what they say about the whole cluster. */
#ifndef IDR_SLURM_COMMANDS_H
#define IDR_SLURM_COMMANDS_H

#include "base/subprocess.h"
#include "slurm/parser.h"

#define SLURM_ANSWER_MS 30000

/*
 * Runs one of them as subprocess_run() does. It gets none of the variables that would change its
 * output, or that would make an srun take the calling job's options as its own. Dates are printed
 * in seconds.
 */
int slurm_run(struct buf *output, const char *const *command, int milliseconds);

/* A refusal is an answer too, so asking again would not help. */
enum slurm_reply { SLURM_SILENT, SLURM_REFUSES, SLURM_AGREES };

/* Runs a command that answers at once, and replaces `output`. */
enum slurm_reply slurm_ask(struct buf *output, const char *const *command);

/* The controller's configuration, for parser_get_setting(). */
bool slurm_ask_config(struct buf *config, int milliseconds);

/*
 * Whether Slurm marks a job that is in its GraceTime, so that scontrol's requeue leaves the mark.
 */
bool slurm_marks_preempted_jobs(const char *config);

/* Whether a step that has GPUs sets their clocks, and resets them when it ends. */
bool slurm_steps_reset_gpus(const char *config);

/* The cluster's nodes, by whether they can take new work. Start from {0}. */
struct node_states {
    struct node_set down;
    struct node_set silent; /* they do not respond, and Slurm has not yet given them up */
    struct node_set drained;
    struct node_set with_room; /* the others, if a new job could start there now */
};

/* Under PrivateData, Slurm refuses an ordinary user. All sets are then empty. */
enum slurm_reply slurm_ask_nodes(struct node_states *states);
void node_states_free(struct node_states *states);

#endif
