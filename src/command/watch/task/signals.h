/*
 * Slurm and the user signal the supervisor, since it is the task. Each must reach the program once.
 */
#ifndef IDR_WATCH_TASK_SIGNALS_H
#define IDR_WATCH_TASK_SIGNALS_H

#include <sys/signalfd.h>

#include "watch/task/board.h"
#include "watch/task/delivery.h"

/* Start with the first four, and zeros. */
struct signal_route {
    const struct node_part *node;
    uint32_t local_rank;
    const char *proctrack; /* Slurm's ProctrackType, or "" */
    pid_t slurmstepd;
    struct delivery delivery;
    int early_signal; /* a warning that came before the program had started */
};

/* Passes the signal on if the program has not had it, and tells the watcher. `program` may be 0. */
void signals_handle(struct signal_route *route, pid_t program,
                    const struct signalfd_siginfo *signal);

/*
 * An early warning is kept until some process has a handler for it. Call the second once a second.
 */
void signals_keep_early(struct signal_route *route, int number);
void signals_deliver_early(struct signal_route *route, pid_t program);

#endif
