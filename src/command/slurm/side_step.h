/*
 * A small step of our own beside the steps of a job, which runs "idr-torch on-node JOB WORD..."
 * once on each of some nodes. They answer in lines that are short enough for srun to keep each
 * whole:
 *
 *   idr-torch-answer NODE WORD TEXT
 *
 * Each node's first line has the word "begin" and the step's number, and its last one "done".
 */
#ifndef IDR_SLURM_SIDE_STEP_H
#define IDR_SLURM_SIDE_STEP_H

#include "slurm/job.h"

struct side_step {
    const char *program;  /* our command, as the nodes find it */
    const char *words[6]; /* the first also names the step; NULL ends them */
    bool has_gpus;        /* all that the job has on the node */
    bool stays_in_folder;
    int milliseconds; /* for its own work */
};

/*
 * Appends the lines of the nodes that finished, and srun's own. Removes those nodes from `nodes`,
 * so the silent ones are left.
 */
void side_step_run(struct buf *output, struct node_set *nodes, const struct job *job,
                   const struct side_step *step);

/* Whether that output says that the job has had all the steps that MaxStepCount allows. */
bool side_step_lacks_steps(const struct buf *output);

/* The highest number that our steps in that output have had. */
uint32_t side_step_find_id(const struct buf *output);

bool side_step_is_ours(const struct step_line *step);

struct node_line {
    const char *node;
    const char *word;
    char *text;
};

/* Takes the next answer off `rest`, which it edits and makes fit for a terminal. */
bool side_step_next(char **rest, struct node_line *line);

/* On a node: prints one answer. */
void side_step_say(const char *word, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
