/* The way from a login node to the nodes of a user's job, for "stacks" and "status". */
#ifndef IDR_CLI_INQUIRY_H
#define IDR_CLI_INQUIRY_H

#include "slurm/side_step.h"

/* A job as the user names it: "12", "7_1" or "12+1", and then perhaps ".STEP". */
struct step_name {
    const char *job;
    const char *step; /* "" for all */
};

/* Edits `text`. Returns false if it is no such name. */
bool inquiry_read_name(struct step_name *name, char *text);

/* One of the user's jobs, as squeue lists it. */
struct listed_job {
    uint32_t id; /* of the first component, if it has several */
    const char *name;
    const char *state;
    const char *reason;
};

/* Takes the next job off the lines of jobs_list_own(). The result points into them. */
bool inquiry_next_job(char **rest, struct listed_job *job, uint32_t *last_id);

/*
 * Asks `nodes`, which it frees, but not those in `silent`, to which it adds those that give no
 * answer. Fails if no node has answered.
 */
int inquiry_ask(struct buf *output, struct node_set *silent, struct node_set *nodes,
                const struct job *job, struct side_step step, struct error *err);

void inquiry_name_silent(struct buf *out, const struct node_set *silent);

/* On a node: the tasks of the job's steps, but not those of our own. */
struct listed_task {
    pid_t pid;
    uint32_t step;
    uint32_t rank;
};

/* `step` may be "". Free the result. */
struct listed_task *inquiry_list_tasks(size_t *count, const char *step);

#endif
