#include "watch/task/signals.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/file.h"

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
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU || number == SIGWINCH;
}

void signals_handle(const struct signal_route *route, pid_t program,
                    const struct signalfd_siginfo *signal)
{
    pid_t sender = (pid_t)signal->ssi_pid;
    bool from_slurm = sender == route->slurmstepd || signal->ssi_code == SI_KERNEL;

    /* Our own writes raise SIGPIPE. A program that signals its parent does not mean itself. */
    if (signal->ssi_signo == SIGCHLD || sender == getpid() || (program && sender == program))
        return;
    if (from_slurm && !is_routine(signal->ssi_signo) && signal->ssi_signo < 64) {
        if (signal->ssi_signo != SIGCONT)
            route->node->shared.for_root[route->local_rank].signal = signal->ssi_signo;
        board_slot(route->node, route->local_rank)->signals |= 1ULL << signal->ssi_signo;
        board_wake_watcher(route->node);
    }
    if (!program || !misses_program(route, program, signal))
        return;
    /* In a run the program leads a group of its own, which stands for the one that Slurm signals.
     */
    if (sender == route->slurmstepd && strstr(route->proctrack, "pgid") &&
        getpgid(program) == program)
        kill(-program, (int)signal->ssi_signo);
    else
        kill(program, (int)signal->ssi_signo);
}

static bool has_handler(pid_t pid, int number)
{
    struct buf status = {0};
    const char *caught = strstr(file_read_kernel(&status, "/proc/%d/status", pid), "SigCgt:");
    bool has_one = caught && strtoull(caught + strlen("SigCgt:"), NULL, 16) >> (number - 1) & 1;

    buf_free(&status);
    return has_one;
}

bool signals_deliver_late(pid_t program, int number)
{
    struct tree all = tree_read_node();
    struct tree tree = tree_below(&all, program);
    bool is_sent = false;

    for (size_t i = 0; i < tree.count && !is_sent; i++)
        is_sent = has_handler(tree.items[i].pid, number) && kill(tree.items[i].pid, number) == 0;
    tree_free(&tree);
    tree_free(&all);
    return is_sent;
}
