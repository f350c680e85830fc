/* Who is to blame for a step's end. The words, the record and the restart policy each read this. */
#ifndef IDR_WATCH_VERDICT_VERDICT_H
#define IDR_WATCH_VERDICT_VERDICT_H

#include "watch/verdict/roles.h"

/* These numbers travel to the command that restarts a step. */
enum outcome {
    OUTCOME_COMPLETED,
    OUTCOME_FAILED,
    OUTCOME_STALLED,
    OUTCOME_NODE_LOST,
    OUTCOME_CANCELLED,
    OUTCOMES
};

enum finding {
    FOUND_NOTHING,    /* nobody is to blame, and nothing is printed */
    FOUND_OWN_ERROR,  /* the culprits have an error or a crash of their own */
    FOUND_FIRST_EXIT, /* the culprit printed no error, but it was the first or the only one */
    FOUND_LATE_RANK,  /* the culprits kept the others waiting */
    FOUND_EARLY_EXIT, /* they left with 0 while the others needed them */
    FOUND_LOST_NODE,
    FOUND_STALL,        /* the history's standstill says where the ranks were */
    FOUND_ONLY_VICTIMS, /* undecided: every rank that failed blames another */
    FOUND_ONLY_EXITS,   /* undecided: several ranks exited together, and printed no error */
};

struct verdict {
    const struct history *history;
    enum outcome outcome;
    enum finding finding;
    enum fault_kind kind;
    int exit_code;
    bool was_stopped; /* somebody, or Slurm, has signalled or killed the step */
    bool has_launcher;
    struct roles roles;          /* the culprits have ROLE_CULPRIT */
    const struct event *witness; /* whose error or exit the verdict gives; may be NULL */
    const char *cause;           /* "" if there is none */
    int64_t lead;                /* with FOUND_FIRST_EXIT: until the next such exit; 0 if none */
    struct group *stall_groups;  /* with FOUND_STALL */
    size_t stall_group_count;
};

/* The verdict points into `history`, and sorts the positions of its standstill. */
void verdict_make(struct verdict *verdict, const struct history *history);
void verdict_free(struct verdict *verdict);

/* The ranks that have one of `roles`, a set of ROLE_BIT(). Free the group's `first`. */
struct group verdict_gather(const struct verdict *verdict, unsigned roles);

/* Appends the nodes that are to blame, folded. `limit` is in bytes; 0 is none. */
void verdict_write_nodes(struct buf *out, const struct verdict *verdict, size_t limit);

#endif
