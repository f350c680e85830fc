/* One watched step, as its record and a run's policy need to know it. */
#ifndef IDR_WATCH_ATTEMPT_H
#define IDR_WATCH_ATTEMPT_H

#include "proto/attempt.h"

#include "config/handoff.h"
#include "watch/frames.h"
#include <time.h>

#define NO_STEP UINT32_MAX
#define VERDICT_SIZE 2048
#define LABEL_SIZE 256

/* Node lists are folded, and dates are seconds since 1970. */
struct attempt {
    /* Known at the launch. */
    uint32_t job_id;
    uint32_t step_id;
    uint32_t node_count;
    uint32_t tasks;
    uint32_t is_heterogeneous;
    uint32_t start;
    char user[LABEL_SIZE];
    char job_name[LABEL_SIZE];
    char partition[LABEL_SIZE];
    char command[COMMAND_NAME_SIZE];
    char report[PATH_MAX];
    char site_report[PATH_MAX];

    uint32_t end;       /* 0 until it has ended */
    uint32_t failed_at; /* when it last made progress, if it has failed or stalled */
    uint32_t gpus;
    uint32_t outcome;
    uint32_t kind;
    uint32_t exit_code;
    char rule[32];
    char cause[ERROR_MAX];
    char verdict[VERDICT_SIZE];
    char nodes[FOLDED_NODES_SIZE]; /* after a failed start-up, those that we know of */
    char blamed[FOLDED_NODES_SIZE];

    /* For the run's policy. */
    uint32_t stop;
    uint32_t signal; /* the last of Slurm's that matters, or 0 */
    uint32_t signalled_at;
    uint32_t signal_is_paired;
    uint32_t was_warned;       /* the signal of --signal came, and that is not SIGTERM or SIGINT */
    uint32_t failed_to_start;  /* no program has run */
    uint32_t failed_to_launch; /* Slurm itself could not start the tasks on some node */
    uint32_t culprit;          /* the first such rank plus 1, or 0 */
    uint32_t was_refused;      /* the step was not the one that the plan asked for */
    uint32_t made_progress;    /* the lines of progress= had begun */
    uint32_t has_own_error;    /* `cause` is the culprits' own, and not that of their victims */
    uint32_t is_outage;        /* it tells of a service that is busy or away */
    uint32_t suspects_node;    /* a crash, a time-out or a network error, which a node can cause */
    uint32_t ignored_sources;  /* a bit for each source of health that failed on most nodes */
    uint32_t wait_ms;          /* until the lost nodes have surely ended their ranks */
    char lost[FOLDED_NODES_SIZE];
    char silent[FOLDED_NODES_SIZE]; /* those of them that nothing can reach */
    char bad[FOLDED_NODES_SIZE];    /* by their own word */
};

extern const struct message_kind attempt_message;

/* Appends the line that marks a new attempt in a log, without our prefix. */
void attempt_write_mark(struct buf *out, uint32_t job_id, uint32_t step_id,
                        const struct handoff *handoff, time_t date);

#endif
