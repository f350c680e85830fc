#include "cli/stacks/on_node.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/proc.h"
#include "base/subprocess.h"
#include "cli/stacks/sampling.h"
#include "util/text.h"
#include "watch/task/inspect.h"

static void read_number(const struct worker *worker, const char *name, uint32_t *value)
{
    char text[16];

    if (proc_get_variable(text, sizeof text, worker->pid, name))
        text_to_u32(text, 0, TASKS_MAX, value);
}

/* A supervisor has other children too: its own readers, and under pyxis a zombie. */
struct tree stacks_find_program(const struct tree *all, pid_t task)
{
    struct process_stat stat;
    bool is_watched = proc_read_stat(&stat, task) && strcmp(stat.name, SUPERVISOR_NAME) == 0;

    for (const struct process *at = all->items; is_watched && at < all->items + all->count; at++)
        if (at->stat.parent == task && at->stat.state != 'Z' &&
            !text_starts_with(at->stat.name, "idr-torch"))
            return tree_below(all, at->pid);
    return tree_below(all, task);
}

/* Each worker has a process of its own, so that all are sampled at the same time. */
static void start_sampling(const char *label, pid_t pid, uint32_t seconds)
{
    struct spots spots = {0};

    if (subprocess_fork_helper() != 0)
        return;
    spots_sample(&spots, pid, seconds);
    for (size_t i = 0; i < spots.count; i++)
        side_step_say("samples", "%s %u %d %s", label, spots.items[i].samples, spots.items[i].waits,
                      spots.items[i].frame);
    _exit(EXIT_SUCCESS);
}

void stacks_say_task(const struct tree *all, const struct listed_task *task, uint32_t seconds)
{
    static struct inspection found;
    struct tree tree = stacks_find_program(all, task->pid);
    char label[48];

    inspect_task(&found, &tree, task->rank, environ);
    for (uint32_t i = 0; i < found.workers.count; i++) {
        struct worker *worker = &found.workers.items[i];
        const struct worker_place *place = &found.places[i];
        /* scontrol counts ranks within one heterogeneous component. */
        if (!worker->world_size) {
            read_number(worker, "SLURM_PROCID", &worker->rank);
            read_number(worker, "SLURM_STEP_NUM_TASKS", &worker->world_size);
        }
        snprintf(label, sizeof label, "%u %u %u", task->step, worker->rank, i);
        side_step_say("rank", "%s %u %u %u %s", label, worker->world_size, place->flags,
                      place->awaits_peers, place->place);
        for (char *rest = found.stacks[i].frames.data; !seconds && rest && *rest;)
            side_step_say("frame", "%s %s", label, strsep(&rest, "\n"));
        if (seconds && worker->is_python)
            start_sampling(label, worker->pid, seconds);
    }
    inspection_free(&found);
    tree_free(&tree);
}

void stacks_answer(char **words)
{
    size_t count;
    struct listed_task *tasks = inquiry_list_tasks(&count, words[0]);
    struct tree all = tree_read_node();

    for (size_t i = 0; i < count; i++)
        stacks_say_task(&all, &tasks[i], (uint32_t)text_number_after(words[1], ""));
    while (wait(NULL) > 0)
        continue;
    tree_free(&all);
    free(tasks);
}
