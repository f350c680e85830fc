#include "watch/task/workers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/proc.h"
#include "util/limits.h"
#include "util/text.h"

static bool has_python(const struct tree *tree)
{
    for (size_t i = 0; i < tree->count; i++)
        if (tree->items[i].is_python)
            return true;
    return false;
}

/* A script may start a logger beside the program. The program is the one with the most memory. */
static const struct process *find_program(const struct tree *tree)
{
    bool wants_python = has_python(tree);
    const struct process *found = NULL;

    for (const struct process *at = tree->items; at < tree->items + tree->count; at++) {
        bool is_outermost = wants_python ? at->is_python && !at->below_python
                                         : !at->is_wrapper && !at->below_program;
        if (is_outermost && at->stat.state != 'Z' && (!found || at->stat.pages > found->stat.pages))
            found = at;
    }
    if (found)
        return found;
    return tree->items;
}

unsigned workers_find_backends(pid_t pid)
{
    struct proc_list threads = proc_list_threads(pid);
    struct buf text = {0};
    unsigned backends = 0;

    for (size_t i = 0; i < threads.count; i++) {
        const char *name = proc_read_thread(&text, pid, threads.items[i], "comm");
        if (strstr(name, "pt_nccl"))
            backends |= BACKEND_NCCL;
        if (strstr(name, "pt_gloo") || strstr(name, "gloo_tcp"))
            backends |= BACKEND_GLOO;
    }
    free(threads.items);
    buf_free(&text);
    return backends;
}

/* A data loader's forked workers have none of a process group's threads. */
static bool has_process_group(pid_t pid)
{
    return workers_find_backends(pid) != 0;
}

static bool read_number(pid_t pid, const char *name, uint32_t *value)
{
    char text[16];

    return proc_get_variable(text, sizeof text, pid, name) &&
           text_to_u32(text, 0, TASKS_MAX, value);
}

static bool read_torchruns_rank(struct worker *worker)
{
    char id[2];

    return proc_get_variable(id, sizeof id, worker->pid, "TORCHELASTIC_RUN_ID") &&
           read_number(worker->pid, "RANK", &worker->rank) &&
           read_number(worker->pid, "WORLD_SIZE", &worker->world_size);
}

static bool has_rank(const struct workers *workers, uint32_t rank)
{
    for (uint32_t i = 0; i < workers->count; i++)
        if (workers->items[i].world_size && workers->items[i].rank == rank)
            return true;
    return false;
}

void workers_find(struct workers *workers, const struct tree *tree, uint32_t rank)
{
    const struct process *program = find_program(tree);

    workers->count = 0;
    if (!tree->count)
        return;
    for (size_t i = 0; i < tree->count && workers->count < WORKERS_MAX - 1; i++) {
        struct worker worker = {.pid = tree->items[i].pid, .rank = rank, .is_python = true};
        if (!tree->items[i].is_python || !tree->items[i].below_python)
            continue;
        /* A data loader's processes have their worker's variables, and come after it. */
        worker.is_unranked = !read_torchruns_rank(&worker);
        if (worker.is_unranked ? has_process_group(worker.pid) : !has_rank(workers, worker.rank))
            workers->items[workers->count++] = worker;
    }
    /* Lightning's first process starts the other ranks, and is one itself. */
    if (!workers->count || has_process_group(program->pid))
        workers->items[workers->count++] =
            (struct worker){.pid = program->pid, .rank = rank, .is_python = program->is_python};
}

bool workers_have(const struct workers *workers, pid_t pid)
{
    for (uint32_t i = 0; i < workers->count; i++)
        if (workers->items[i].pid == pid)
            return true;
    return false;
}
