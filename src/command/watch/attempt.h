/* One watched step, as its record and the policy need to know it. */
#ifndef IDR_WATCH_ATTEMPT_H
#define IDR_WATCH_ATTEMPT_H

#include <time.h>

#include "config/handoff.h"
#include "watch/verdict/verdict.h"

#define NO_STEP UINT32_MAX
#define VERDICT_SIZE 2048

/* Node lists are folded, and dates are seconds since 1970. */
struct attempt {
    /* Known at the launch. */
    uint32_t step_id;
    uint32_t node_count;
    uint32_t tasks;
    bool is_heterogeneous;
    int64_t start;

    int64_t end;       /* 0 until it has ended */
    int64_t failed_at; /* when it last made progress, if it has failed or stalled */
    uint32_t gpus;
    enum outcome outcome;
    enum fault_kind kind;
    int exit_code;
    char rule[32];
    char cause[ERROR_MAX];
    char verdict[VERDICT_SIZE];
    char nodes[FOLDED_NODES_SIZE]; /* after a failed start-up, those that we know of */
    char blamed[FOLDED_NODES_SIZE];

    struct step_span steps;

    /* For the policy. */
    int64_t last_step_at; /* when it last printed a step, or 0 */
    enum stop stop;
    uint32_t signal; /* the last of Slurm's that matters, or 0 */
    int64_t signalled_at;
    bool signal_is_paired;
    bool signal_was_taken;    /* by a handler that we saw */
    bool was_warned;          /* the signal of --signal came, and that is not SIGTERM or SIGINT */
    bool failed_to_start;     /* no program has run */
    bool failed_to_launch;    /* Slurm itself could not start the tasks on some node */
    uint32_t culprit;         /* the first such rank plus 1, or 0 */
    bool was_refused;         /* the step was not the one that the plan asked for */
    bool made_progress;       /* the lines of progress= had begun */
    bool has_own_error;       /* `cause` is the culprits' own, and not that of their victims */
    bool has_common_error;    /* a node that is not blamed has had it too */
    bool is_outage;           /* it tells of a service that is busy or away */
    bool suspects_node;       /* a crash, a time-out or a network error, which a node can cause */
    unsigned ignored_sources; /* a bit for each source of health that failed on most nodes */
    uint32_t wait_ms;         /* until the lost nodes have surely ended their ranks */
    char lost[FOLDED_NODES_SIZE];
    char silent[FOLDED_NODES_SIZE]; /* those of them that nothing can reach */
    char bad[FOLDED_NODES_SIZE];    /* by their own word */
};

/* Appends the line that marks a new attempt in a log, without our prefix. */
void attempt_write_mark(struct buf *out, uint32_t job_id, uint32_t step_id,
                        const struct handoff *handoff, time_t date);

#endif
