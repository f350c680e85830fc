#include "watch/task/signals.h"

#include <string.h>
#include <unistd.h>

#include "util/clock.h"

/* A signal to many processes reaches them all within this time. */
#define TOGETHER_MS 1000

/*
 * A signal does not say whether it was for one process or for a group, as with "kill 0". But nobody
 * means the watcher alone, so one that it has had too went to the program as well.
 */
static bool went_to_all(const struct signal_route *route, const struct signalfd_siginfo *signal)
{
    const struct board_head *head = board_head(route->node);

    board_await_watcher(route->node, board_slot(route->node, route->local_rank));
    return signal->ssi_signo != BOARD_WAKE_SIGNAL &&
           head->witnessed[signal->ssi_signo].sender == (pid_t)signal->ssi_pid &&
           clock_now() - head->witnessed[signal->ssi_signo].time < TOGETHER_MS;
}

static bool misses_program(const struct signal_route *route, pid_t program,
                           const struct signalfd_siginfo *signal)
{
    bool from_slurm = (pid_t)signal->ssi_pid == route->slurmstepd;

    /*
     * The terminal signals its whole foreground group, but hangs up on the session's leader alone.
     */
    if (signal->ssi_code == SI_KERNEL)
        return signal->ssi_signo == SIGHUP && getsid(0) == getpid();
    /* linuxproc signals every process of the step, and cgroup only the tasks themselves. */
    if (from_slurm && strstr(route->proctrack, "linuxproc"))
        return false;
    if (from_slurm && strstr(route->proctrack, "cgroup"))
        return true;
    if (getpgid(program) != getpgrp())
        return true;
    if (from_slurm && strstr(route->proctrack, "pgid"))
        return false;
    return !went_to_all(route, signal);
}

/* These tell a program neither to save nor to stop. */
static bool is_routine(uint32_t number)
{
    return number == SIGCONT || number == SIGTSTP || number == SIGTTIN || number == SIGTTOU ||
           number == SIGWINCH;
}

void signals_handle(const struct signal_route *route, pid_t program,
                    const struct signalfd_siginfo *signal)
{
    pid_t sender = (pid_t)signal->ssi_pid;
    bool from_slurm = sender == route->slurmstepd || signal->ssi_code == SI_KERNEL;

    /* Our own writes raise SIGPIPE. A program that signals its parent does not mean itself. */
    if (signal->ssi_signo == SIGCHLD || sender == getpid() || (program && sender == program))
        return;
    if (from_slurm && !is_routine(signal->ssi_signo)) {
        route->node->shared.for_root[route->local_rank].signal = signal->ssi_signo;
        board_slot(route->node, route->local_rank)->signals++;
        board_wake_watcher(route->node);
    }
    if (program && misses_program(route, program, signal))
        kill(program, (int)signal->ssi_signo);
}
