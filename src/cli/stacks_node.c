/*
 * Prints the stacks of this node's tasks, in lines short enough that srun keeps each whole:
 *
 *   rank STEP RANK WORLD_SIZE STATUS NODE PLACE
 *   frame STEP RANK FRAME
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/quote.h"
#include "job/slurm_env.h"
#include "util/env.h"
#include "util/process.h"
#include "util/text.h"
#include "watch/task/inspect.h"

#define LISTPIDS_MS 20000

static void read_number(const struct worker *worker, const char *name, uint32_t *value)
{
    char text[16];

    if (process_get_variable(text, sizeof text, worker->pid, name))
        text_to_u32(text, 0, TASKS_MAX, value);
}

static void print_task(pid_t pid, uint32_t step, uint32_t rank)
{
    static struct inspection found;
    struct tree all = tree_read_node();
    struct tree tree = tree_below(&all, pid);

    inspect_task(&found, &tree, rank, environ);
    for (size_t i = 0; i < found.workers.count; i++) {
        struct worker *worker = &found.workers.items[i];
        const struct stack stack = found.stacks[i];
        const char *place = found.places[i].place;
        /* scontrol counts ranks within one heterogeneous component. */
        if (!worker->world_size) {
            read_number(worker, "SLURM_PROCID", &worker->rank);
            read_number(worker, "SLURM_STEP_NUM_TASKS", &worker->world_size);
        }
        printf("rank %u %u %u %d %s %s\n", step, worker->rank, worker->world_size, stack.status,
               env_get_or(environ, "SLURMD_NODENAME", "?"), place);
        for (char *rest = stack.frames.data; rest && *rest;) {
            printf("frame %u %u ", step, worker->rank);
            quote_for_terminal(strsep(&rest, "\n"), 0);
            putchar('\n');
        }
    }
    inspection_free(&found);
    tree_free(&tree);
    tree_free(&all);
}

int stacks_on_node(const char *job, const char *step)
{
    enum { PID, JOB, STEP, LOCAL_ID, GLOBAL_ID, COLUMNS };
    const char *own_step = env_get_or(environ, "SLURM_STEP_ID", "");
    struct buf output = {0};
    int code =
        process_run(&output, 16 * KIB * KIB, (const char *[]){"scontrol", "listpids", job, NULL},
                    environ, LISTPIDS_MS);

    setvbuf(stdout, NULL, _IOLBF, 0);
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
            print_task((pid_t)numbers[PID], numbers[STEP], numbers[GLOBAL_ID]);
    }
    buf_free(&output);
    return code == PROCESS_NOT_FOUND
               ? cli_fail(EXIT_FAILURE,
                          &(struct error){"a node has no scontrol in PATH; install it there"})
               : EXIT_SUCCESS;
}
