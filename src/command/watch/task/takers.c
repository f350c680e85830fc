#include "watch/task/takers.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "program/program.h"
#include "util/env.h"
#include "watch/task/workers.h"

static bool catches(pid_t pid, int number)
{
    return proc_read_signals(pid).caught & SIGNAL_BIT(number);
}

bool process_is_launcher(const struct process *process)
{
    struct buf line = {0};

    if (!process->is_python)
        return false;
    proc_read(&line, process->pid, "cmdline");
    char **words = env_in_front(NULL, &line);
    bool is_launcher = program_read(words).kind == PROGRAM_LAUNCHER;
    free(words);
    buf_free(&line);
    /* A worker that a launcher has forked has the same command line. */
    return is_launcher && !workers_find_backends(process->pid);
}

/*
 * PyTorch gives each worker of a data loader four handlers, and its parent one for SIGCHLD.
 * Python's faulthandler and MPI take three of those signals too, but together with SIGILL.
 */
static bool is_loader_worker(const struct process *process)
{
    const uint64_t four =
        SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGTERM);
    uint64_t caught = proc_read_signals(process->pid).caught;

    if (!process->below_python || (caught & four) != four || workers_find_backends(process->pid))
        return false;
    return !(caught & SIGNAL_BIT(SIGILL)) || catches(process->stat.parent, SIGCHLD);
}

/* It may serve the container's image, and at SIGTERM it would unmount that. */
static bool serves_file_system(pid_t pid)
{
    struct proc_list descriptors = proc_list_descriptors(pid);
    char name[PATH_MAX];
    bool has_fuse = false;

    for (size_t i = 0; i < descriptors.count && !has_fuse; i++)
        has_fuse = strcmp(proc_name_descriptor(name, sizeof name, pid, descriptors.items[i]),
                          "/dev/fuse") == 0;
    free(descriptors.items);
    return has_fuse;
}

/*
 * Some programs catch every signal, whatever they then do: bash once it has a trap for EXIT, and
 * all that are written in Go. Nobody asks for SIGVTALRM, so that one gives them away.
 */
static bool has_own_handler(const struct process *process, int number)
{
    uint64_t caught = proc_read_signals(process->pid).caught;

    if (process->stat.state == 'Z' || !(caught & SIGNAL_BIT(number)))
        return false;
    if (process->is_python)
        return !process_is_launcher(process) && !is_loader_worker(process);
    if (caught & SIGNAL_BIT(SIGVTALRM))
        return false;
    return process->is_shell || (!process->is_wrapper && !serves_file_system(process->pid));
}

static bool has_python_taker_in_line(const bool *takes, const struct tree *tree, size_t index)
{
    for (size_t i = 0; i < tree->count; i++)
        if (takes[i] && tree->items[i].is_python &&
            (tree_is_above(tree, i, index) || tree_is_above(tree, index, i)))
            return true;
    return false;
}

bool takers_find(bool *takes, const struct tree *tree, int number)
{
    bool has_any = false;

    for (size_t i = 0; i < tree->count; i++)
        takes[i] = has_own_handler(&tree->items[i], number);
    for (size_t i = 0; i < tree->count; i++) {
        if (takes[i] && !tree->items[i].is_python && !tree->items[i].is_shell)
            takes[i] = !has_python_taker_in_line(takes, tree, i);
        has_any |= takes[i];
    }
    return has_any;
}

bool takers_exist(const struct tree *tree, int number)
{
    for (size_t i = 0; i < tree->count; i++)
        if (has_own_handler(&tree->items[i], number))
            return true;
    return false;
}

bool takers_ignore(const struct tree *tree, int number)
{
    struct workers workers;

    workers_find(&workers, tree, 0);
    for (uint32_t i = 0; i < workers.count; i++)
        if (!(proc_read_signals(workers.items[i].pid).ignored & SIGNAL_BIT(number)))
            return false;
    return workers.count && !takers_exist(tree, number);
}
