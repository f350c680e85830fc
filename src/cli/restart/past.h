/* What the command remembers of a step's earlier attempts. */
#ifndef IDR_CLI_RESTART_PAST_H
#define IDR_CLI_RESTART_PAST_H

#include <stdint.h>

#include "job/node_set.h"

/* Start from {0}. */
struct past {
    uint32_t attempt;        /* the number of the one that has just ended, or is about to start */
    uint32_t avoids_nodes;   /* 1 if the job has a node that the step must keep off */
    uint32_t has_stale_step; /* 1 if Slurm still counts an earlier attempt's resources as in use */
    uint32_t added_words;    /* our own options, at the end of srun's */
    uint32_t early_error; /* a hash of the last attempt's error, if it came soon after its start */
    struct node_set blamed; /* by the last attempt */
    struct node_set left_out;
};

/* Between attempts it travels in srun's environment. `text` may be NULL. */
void past_read(struct past *past, const char *text);
void past_write(struct buf *out, const struct past *past);

/* Over a requeue it waits in a file in the user's home, since the job has no place for it. */
int past_save(const struct past *past, uint32_t job_id, struct error *err);
void past_load(struct past *past, uint32_t job_id);

void past_free(struct past *past);

#endif
