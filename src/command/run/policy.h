/*
 * What follows an attempt. This is a pure function of the run so far and of what we know now. Where
 * it needs to know more, its answer is a question; the caller finds that out, and asks again.
 */
#ifndef IDR_RUN_POLICY_H
#define IDR_RUN_POLICY_H

#include "run/job.h"
#include "run/run.h"

/* Without a warning, we requeue the job this long before its time runs out. */
#define LIMIT_MARGIN_SECONDS 15

enum reply { NOT_ASKED, REPLY_YES, REPLY_NO };

struct situation {
    const struct run_request *request;
    const struct attempt *last; /* NULL before the first attempt in this allocation */
    const struct job *job;
    int64_t now;          /* in seconds since 1970 */
    bool was_interrupted; /* a person has signalled srun, or the script has ended */
    bool was_warned;      /* srun itself got SIGUSR1 or SIGUSR2 between two attempts */
    bool input_is_lost;   /* the next attempt could not read what this one did */
    bool has_given_up_on_slurm;
    enum reason own_requeue; /* why we requeued the job while the attempt ran, if we did */
    /* The answers to the policy's questions. */
    bool is_cleared; /* nothing of the last attempt runs, but perhaps on the `unclear` nodes */
    struct node_set unclear;
    struct node_set down;    /* of the step's nodes: those that Slurm has set down or taken away */
    struct node_set drained; /* the same */
    bool knows_spares;
    struct node_set spares; /* that have passed their checks */
    enum reply can_exclude;
};

enum next {
    /* Questions. */
    NEXT_WAIT_FOR_SLURM,
    NEXT_CLEAR,
    NEXT_FIND_SPARES,
    NEXT_TEST_EXCLUSION, /* of the bad nodes, and those that are already left out */
    /* Decisions. */
    NEXT_STOP,
    NEXT_START, /* in this allocation */
    NEXT_REQUEUE,
    NEXT_LEAVE, /* the job is requeued already */
};

enum why {
    WHY_NOTHING,
    /* To stop. */
    WHY_INTERRUPTED,
    WHY_JOB_ENDS,
    WHY_NO_ANSWER,
    WHY_KILLED,
    WHY_SIGNALLED,
    WHY_REFUSED,
    WHY_NO_RESTARTS,
    WHY_NO_CONTINUES,
    WHY_TOO_MANY_REQUEUES,
    WHY_INPUT_IS_LOST,
    WHY_NOT_CLEARED,
    WHY_SAME_ERROR,
    WHY_NO_REQUEUE,
    WHY_NO_OTHER_NODES,
    /* To leave nodes out. */
    WHY_LOST,
    WHY_ABSENT,
    WHY_HARDWARE,
    WHY_CHECK,
    WHY_DRAINED,
    WHY_BLAMED_TWICE,
    WHY_ONLY_ONE_WITH_ERROR,
    WHY_BAD_BEFORE,
};

/* Free `bad`. */
struct decision {
    enum next next;
    enum why why;
    enum reason reason;
    struct node_set bad; /* to leave out from now on */
    enum why why_bad;
    uint32_t spares_needed;
    uint32_t delay; /* in seconds, before the next attempt */
};

struct decision policy_decide(const struct run *run, const struct situation *situation);

/* Brings the run up to date with a decision that is no question. */
void policy_remember(struct run *run, const struct situation *situation,
                     const struct decision *decision);

/* While an attempt runs: why the job must be requeued now, or REASON_NONE. */
enum reason policy_watch_limit(const struct run *run, const struct situation *situation);

/* Counts a requeue for that reason. */
void policy_count_requeue(struct run *run, enum reason reason);

/* Why the attempt has ended, if that was not up to its ranks. A step that is no run needs it too.
 */
enum reason policy_find_reason(const struct attempt *attempt, const struct job *job);

#endif
