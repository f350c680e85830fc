/*
 * The controller is the process at the other end of srun's channel. For a run, the user's srun
 * becomes it, and it starts an srun for each attempt. A plain watched step is a run of one attempt,
 * whose srun has started the controller.
 *
 * Its parts share this state, and each uses only those that stand before it here:
 *
 *   policy     pure: what the facts mean, and what to do next
 *   step       from the monitor's events to facts; no input or output of its own
 *   child      srun's process
 *   script     the batch script
 *   order      "idr-torch stop" and "restart"
 *   loop       the one place that waits, and turns what happens into facts
 *   questions  gets the facts that the policy asks for
 *   keeper     the process that stays until the script has ended
 *   closing    the attempt's line in the journal, and its record
 *   attempts   carries out the decisions
 */
#ifndef IDR_RUN_CONTROLLER_H
#define IDR_RUN_CONTROLLER_H

#include "run/journal.h"
#include "run/policy.h"
#include "watch/step/monitor.h"

/* The step of the attempt that runs, or else of the last. */
struct step {
    struct step_brief brief;
    struct monitor monitor;
    bool has_monitor; /* from the end of the start-up until the verdict */
    struct attempt attempt;
    cJSON *details; /* the verdict's members of the record, or NULL */
};

/* Start with the request, and for a run with its two hashes. */
struct controller {
    struct run_request request;
    struct labels labels;
    cJSON *files; /* that the records belong in */
    struct run run;
    struct journal journal;
    struct situation situation;
    struct attempt_plan plan;
    struct step step;
    int64_t asked_at;          /* when Slurm last answered about the job */
    int64_t stall_told_at;     /* when notify= last heard of a stall */
    char checkpoint[PATH_MAX]; /* that the attempt was given, or "" */
    bool owes_wake_up;         /* the other runs have yet to hear of our wish */
    bool is_looking;           /* at the checkpoints, while an attempt runs */
    bool is_asking;            /* the child that we wait for answers a question */
};

#endif
