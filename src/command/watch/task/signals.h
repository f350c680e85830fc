/* Slurm and the user signal the supervisor, since it is the task. Each must reach the program once.
 */
#ifndef IDR_WATCH_TASK_SIGNALS_H
#define IDR_WATCH_TASK_SIGNALS_H

#include <sys/signalfd.h>

#include "watch/task/board.h"

struct signal_route {
    const struct node_part *node;
    uint32_t local_rank;
    const char *proctrack; /* Slurm's ProctrackType, or "" */
    pid_t slurmstepd;
};

/* Passes the signal on if the program has not had it, and notes one of Slurm's. `program` may be 0.
 */
void signals_handle(const struct signal_route *route, pid_t program,
                    const struct signalfd_siginfo *signal);

/*
 * For a warning that came before the program had started. Sends it to the program or to its ranks
 * if they have a handler for it, and returns false while none has.
 */
bool signals_deliver_late(pid_t program, int number);

#endif
