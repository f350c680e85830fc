#include "watch/task/signals.h"

#include <string.h>
#include <unistd.h>

#include "base/proc.h"
#include "util/clock.h"
#include "watch/task/takers.h"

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
    /* In a run the program has a group of its own. */
    if (route->node->brief.handoff.tag || (program && getpgid(program) != getpgrp()))
        return true;
    if (from_slurm && strstr(route->proctrack, "pgid"))
        return false;
    return !went_to_all(route, signal);
}

/* These tell a program neither to save nor to stop. */
static bool is_routine(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU || number == SIGWINCH ||
           number >= (int)SIGNAL_NUMBERS;
}

static void note(const struct signal_route *route, int number, enum reception reception)
{
    board_slot(route->node, route->local_rank)->signals[reception] |= SIGNAL_BIT(number);
    board_wake_watcher(route->node);
}

/* In a run the program leads a group of its own, which stands for the one that Slurm signals. */
static void send_as_slurm_would(const struct signal_route *route, pid_t program, int number)
{
    bool is_for_group = strstr(route->proctrack, "pgid") && getpgid(program) == program;

    kill(is_for_group ? -program : program, number);
}

/* `has_it` says that Slurm has signalled the task's processes itself. */
static enum reception pass_on(struct signal_route *route, const struct tree *tree, int number,
                              bool has_it)
{
    if (!tree->count)
        return has_it ? SIGNAL_ARRIVED : SIGNAL_MISSED;
    const struct settings *settings = &route->node->brief.handoff.settings;
    if (settings->only_records && !has_it) {
        send_as_slurm_would(route, tree->items->pid, number);
        return SIGNAL_ARRIVED;
    }
    if (has_it ? takers_exist(tree, number) : delivery_send(&route->delivery, tree, number))
        return SIGNAL_TAKEN;
    /* The warning would only kill this program. Its run leaves after the last save that fits. */
    if (!has_it && settings->checkpoint[0] && settings->continues &&
        (number == SIGUSR1 || number == SIGUSR2))
        return SIGNAL_MISSED;
    bool is_ignored = takers_ignore(tree, number);
    if (!has_it) {
        send_as_slurm_would(route, tree->items->pid, number);
        if (!is_ignored)
            delivery_finish(&route->delivery);
    }
    return is_ignored ? SIGNAL_MISSED : SIGNAL_ARRIVED;
}

static void handle_slurms(struct signal_route *route, pid_t program,
                          const struct signalfd_siginfo *signal)
{
    int number = (int)signal->ssi_signo;
    bool has_it = !misses_program(route, program, signal);

    if (number == SIGCONT) {
        note(route, number, SIGNAL_ARRIVED);
        if (!delivery_continue(&route->delivery) && program && !has_it)
            send_as_slurm_would(route, program, number);
        return;
    }
    struct tree tree = program ? tree_read_below(program) : (struct tree){0};
    route->node->shared.for_root[route->local_rank].signal = signal->ssi_signo;
    note(route, number, pass_on(route, &tree, number, has_it));
    tree_free(&tree);
}

/* Where nothing takes our signal, nothing will save, so all get it. The wrappers come first. */
static void handle_ours(struct signal_route *route, pid_t program,
                        const struct signalfd_siginfo *signal)
{
    struct tree tree = program ? tree_read_below(program) : (struct tree){0};
    int number = (int)signal->ssi_signo;
    enum reception reception = tree.count ? SIGNAL_TAKEN : SIGNAL_MISSED;

    if (!delivery_continue(&route->delivery))
        tree_signal(&tree, SIGCONT);
    if (tree.count && !delivery_send(&route->delivery, &tree, number)) {
        reception = takers_ignore(&tree, number) ? SIGNAL_MISSED : SIGNAL_ARRIVED;
        tree_signal(&tree, number);
        delivery_finish(&route->delivery);
    }
    if (signal->ssi_int == SIGNAL_ASKS_TO_SAVE)
        note(route, number, reception);
    tree_free(&tree);
}

void signals_handle(struct signal_route *route, pid_t program,
                    const struct signalfd_siginfo *signal)
{
    pid_t sender = (pid_t)signal->ssi_pid;
    int number = (int)signal->ssi_signo;
    bool from_slurm = sender == route->slurmstepd || signal->ssi_code == SI_KERNEL;
    bool is_ours = signal->ssi_code == SI_QUEUE && sender == route->node->shared.data->watcher;

    /* Our own writes raise SIGPIPE. A program that signals its parent does not mean itself. */
    if (number == SIGCHLD || sender == getpid() || (program && sender == program))
        return;
    if (is_ours && number == SIGCONT)
        return;
    if (is_ours)
        handle_ours(route, program, signal);
    else if (from_slurm && !is_routine(number))
        handle_slurms(route, program, signal);
    else if (program && from_slurm && misses_program(route, program, signal))
        send_as_slurm_would(route, program, number);
    else if (program && misses_program(route, program, signal))
        kill(program, number);
}

void signals_keep_early(struct signal_route *route, int number)
{
    route->early_signal = number;
    route->node->shared.for_root[route->local_rank].signal = (uint32_t)number;
    note(route, number, SIGNAL_MISSED);
}

void signals_deliver_early(struct signal_route *route, pid_t program)
{
    if (!route->early_signal)
        return;
    struct tree tree = tree_read_below(program);
    if (delivery_send(&route->delivery, &tree, route->early_signal)) {
        route->delivery.is_final = true;
        note(route, route->early_signal, SIGNAL_TAKEN);
        route->early_signal = 0;
    }
    tree_free(&tree);
}
