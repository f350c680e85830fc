/* All that one srun line remembers from one attempt to the next, and across a requeue. */
#ifndef IDR_RUN_RUN_H
#define IDR_RUN_RUN_H

#include "record/record.h"
#include "watch/verdict/verdict.h"

/* Why a run wants the job to be requeued. */
enum wish { WISH_NONE, WISH_RESTART, WISH_TIME_LIMIT, WISH_PREEMPTED, WISHES };

/* The reason that a record gives for each. */
static const enum reason wish_reasons[WISHES] = {
    [WISH_TIME_LIMIT] = REASON_TIME_LIMIT, [WISH_PREEMPTED] = REASON_PREEMPTED};

/* Start from {0}. */
struct run {
    char id[RUN_ID_SIZE];
    uint32_t line;              /* a hash of srun's words */
    uint32_t command;           /* a hash of the program and its script */
    uint32_t place;             /* how many runs of that command the script has had before it */
    uint32_t attempts;          /* that are closed */
    uint32_t restarts;          /* that it has used */
    uint32_t quick_failures;    /* in a row */
    uint32_t starts;            /* of its program */
    uint32_t restarts_in_place; /* with no requeue, also those that used up nothing */
    /* The last attempt that printed steps, and whether it ran for long enough to have saved. */
    struct step_span steps;
    uint32_t has_run_long;
    /* Its checkpoints, by when they were written; in milliseconds since 1970. */
    int64_t given_at;         /* the one that the last attempt was given, or 0 */
    int64_t passed_until;     /* those after it, up to this, were passed over */
    int64_t died_at;          /* when the last attempt's trouble began, or 0 if it had none */
    int64_t needs_newer_than; /* or the continuation does not start; else 0 */
    uint32_t has_fallen_back;
    /* The last attempt's failure. */
    uint32_t early_error;     /* a hash of its error, if that came soon; or 0 */
    struct node_set erring;   /* the nodes that had this error */
    struct node_set suspects; /* blamed for something that a node can cause */
    /* Nodes that were left out for a rank's fault alone, and a hash of that rank and fault. */
    struct node_set tried;
    uint32_t tried_fault;
    uint32_t programs_fault; /* such a fault, once it has followed its rank to another node */
};

/* How often the job's earlier allocations ended in a requeue of ours. */
struct requeues {
    uint32_t for_time;
    uint32_t for_restart;
    uint32_t unexplained; /* the journal does not tell, so these count as both */
};

/* What the job's other runs are doing. */
struct peers {
    bool are_busy;   /* an attempt runs, or has ended and its run has not yet decided */
    bool are_saving; /* by a signal, or at our request */
    bool want_requeue;
    enum wish wish; /* that one of them has had in this allocation, though it may have gone since */
    bool ask_first; /* one that wants it began before ours, and so is the one to ask Slurm */
};

#endif
