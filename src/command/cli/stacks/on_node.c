#include "cli/stacks/on_node.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/quote.h"
#include "cli/stacks/sampling.h"
#include "job/slurm_env.h"
#include "util/env.h"
#include "util/text.h"
#include "watch/task/inspect.h"

#define LISTPIDS_MS 20000

static void read_number(const struct worker *worker, const char *name, uint32_t *value)
{
    char text[16];

    if (process_get_variable(text, sizeof text, worker->pid, name))
        text_to_u32(text, 0, TASKS_MAX, value);
}

/* Under watch the task is our supervisor, and the program is its child. */
static pid_t find_program(const struct tree *all, pid_t task)
{
    struct process_stat stat;

    if (process_read_stat(&stat, task) && strcmp(stat.name, SUPERVISOR_NAME) != 0)
        return task;
    for (const struct process *at = all->items; at < all->items + all->count; at++)
        if (at->stat.parent == task)
            return at->pid;
    return task;
}

/* Each worker has a process of its own, so that all are sampled at the same time. */
static void start_sampling(const char *label, pid_t pid, uint32_t seconds)
{
    struct spots spots = {0};

    if (fork() != 0)
        return;
    spots_sample(&spots, pid, seconds);
    for (size_t i = 0; i < spots.count; i++)
        printf("samples %s %u %d %s\n", label, spots.items[i].samples, spots.items[i].waits,
               spots.items[i].frame);
    _exit(EXIT_SUCCESS);
}

static void print_task(const struct tree *all, pid_t task, uint32_t step, uint32_t rank,
                       uint32_t seconds)
{
    static struct inspection found;
    struct tree tree = tree_below(all, find_program(all, task));
    char label[48];

    inspect_task(&found, &tree, rank, environ);
    for (uint32_t i = 0; i < found.workers.count; i++) {
        struct worker *worker = &found.workers.items[i];
        const struct worker_place *place = &found.places[i];
        /* scontrol counts ranks within one heterogeneous component. */
        if (!worker->world_size) {
            read_number(worker, "SLURM_PROCID", &worker->rank);
            read_number(worker, "SLURM_STEP_NUM_TASKS", &worker->world_size);
        }
        snprintf(label, sizeof label, "%u %u %u", step, worker->rank, i);
        printf("rank %s %u %u %u %s %s\n", label, worker->world_size, place->flags,
               place->awaits_peers, env_get_or(environ, "SLURMD_NODENAME", "?"), place->place);
        for (char *rest = found.stacks[i].frames.data; !seconds && rest && *rest;) {
            printf("frame %s ", label);
            quote_for_terminal(strsep(&rest, "\n"), 0);
            putchar('\n');
        }
        if (seconds && worker->is_python)
            start_sampling(label, worker->pid, seconds);
    }
    inspection_free(&found);
    tree_free(&tree);
}

int stacks_on_node(const char *job, const char *step, uint32_t seconds)
{
    enum { PID, JOB, STEP, LOCAL_ID, GLOBAL_ID, COLUMNS };
    const char *own_step = env_get_or(environ, "SLURM_STEP_ID", "");
    struct buf output = {0};
    const char *node = env_get_or(environ, "SLURMD_NODENAME", "?");

    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("node %s\n", node);
    if (process_run(&output, 16 * KIB * KIB, (const char *[]){"scontrol", "listpids", job, NULL},
                    environ, LISTPIDS_MS) == PROCESS_NOT_FOUND)
        return cli_fail(EXIT_FAILURE,
                        &(struct error){"a node has no scontrol in PATH; install it there"});
    struct tree all = tree_read_node();
    for (char *rest = output.data; rest;) {
        char *line = strsep(&rest, "\n");
        const char *words[COLUMNS];
        uint32_t numbers[COLUMNS];
        bool is_task = true;
        for (int i = 0; is_task && i < COLUMNS; i++) {
            words[i] = strtok_r(line, " ", &line);
            is_task = text_to_u32(words[i], 0, STEP_ID_MAX, &numbers[i]);
        }
        if (is_task && strcmp(words[STEP], own_step) != 0 &&
            (!*step || strcmp(words[STEP], step) == 0))
            print_task(&all, (pid_t)numbers[PID], numbers[STEP], numbers[GLOBAL_ID], seconds);
    }
    while (wait(NULL) > 0)
        continue;
    printf("done %s\n", node);
    tree_free(&all);
    buf_free(&output);
    return EXIT_SUCCESS;
}
