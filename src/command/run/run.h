/* All that a run remembers from one attempt to the next, and across a requeue. */
#ifndef IDR_RUN_RUN_H
#define IDR_RUN_RUN_H

#include "record/account.h"

/* Start from {0}. */
struct run {
    char id[RUN_ID_SIZE];
    uint32_t restarts;       /* that it has used */
    uint32_t continues;      /* the same */
    uint32_t own_requeues;   /* for either; a last guard against requeues without end */
    uint32_t quick_failures; /* in a row */
    uint32_t early_error;    /* a hash of the last attempt's error, if that came soon; or 0 */
    uint32_t tried_spare;    /* 1 if we have already tried that error on another node */
    uint32_t requeued_again; /* 1 if we have, since Slurm gave the job a bad node again */
    uint32_t is_first_srun;  /* 1 if no step of the job came before the run's first */
    uint32_t node_count;     /* of its step; 0 before the first */
    uint32_t tasks;
    struct node_set erring;   /* the nodes that had the early error */
    struct node_set suspects; /* blamed in the last attempt, for something that a node can cause */
    struct node_set left_out;
    struct account_entry *entries;
    size_t entry_count;
};

/* Copies the entry's texts. */
void run_add_entry(struct run *run, const struct account_entry *entry);
void run_free(struct run *run);

#endif
