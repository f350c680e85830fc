#include "watch/task/signals.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/proc.h"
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
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU || number == SIGWINCH;
}

/* bash catches every deadly signal once it has a trap for EXIT, and still dies of them. */
static bool survives(const struct process *process, int number)
{
    return proc_has_handler(process->pid, number) &&
           !(process->is_wrapper && proc_has_handler(process->pid, SIGVTALRM));
}

/* The outermost process that handles the signal, on the way down to this one; or else the task, 0.
 */
static size_t find_handler(const struct tree *tree, size_t index, int number)
{
    pid_t pid = tree->items[index].pid;
    size_t found = 0;

    /* A parent comes before its children. */
    for (size_t i = index + 1; i-- > 0;) {
        if (tree->items[i].pid != pid)
            continue;
        if (survives(&tree->items[i], number))
            found = i;
        pid = tree->items[i].stat.parent;
    }
    return found;
}

/*
 * A wrapper script or a launcher that has no handler would die of the signal, and take the ranks
 * with it before they have saved. So those below it that have one get the signal in its place.
 * Returns whether there are any.
 */
static bool signal_in_tasks_place(pid_t program, int number)
{
    struct tree all = tree_read_node();
    struct tree tree = tree_below(&all, program);
    bool *is_sent = calloc(tree.count + 1, sizeof *is_sent);
    struct workers workers;
    bool has_any = false;

    workers_find(&workers, &tree, 0);
    for (size_t i = 0; is_sent && i < tree.count; i++) {
        /* A data loader's workers have a handler for SIGTERM that no program has asked for. */
        bool may_train = workers_have(&workers, tree.items[i].pid) ||
                         (tree.items[i].is_python && number != SIGTERM);
        size_t handler = may_train ? find_handler(&tree, i, number) : 0;
        if (!handler || is_sent[handler])
            continue;
        kill(tree.items[handler].pid, number);
        has_any = is_sent[handler] = true;
    }
    free(is_sent);
    tree_free(&tree);
    tree_free(&all);
    return has_any;
}

bool signals_deliver_late(pid_t program, int number)
{
    if (signal_in_tasks_place(program, number))
        return true;
    return proc_has_handler(program, number) && !proc_has_handler(program, SIGVTALRM) &&
           kill(program, number) == 0;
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
    bool is_warning = from_slurm && !is_routine(signal->ssi_signo) && signal->ssi_signo != SIGCONT;
    if (is_warning && signal_in_tasks_place(program, (int)signal->ssi_signo))
        return;
    /* In a run the program leads a group of its own, which stands for the one that Slurm signals.
     */
    if (sender == route->slurmstepd && strstr(route->proctrack, "pgid") &&
        getpgid(program) == program)
        kill(-program, (int)signal->ssi_signo);
    else
        kill(program, (int)signal->ssi_signo);
}
