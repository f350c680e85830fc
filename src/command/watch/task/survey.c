#include "watch/task/survey.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/proc.h"
#include "base/subprocess.h"
#include "util/text.h"
#include "watch/task/inspect.h"

#define READERS_AT_ONCE 8

/* Slurm may stop the tasks and miss the watcher, which in a run has a process group of its own. */
static bool is_suspended(const struct slot *slot, const struct tree *tree)
{
    struct process_stat supervisor;

    return tree->count && tree->items->stat.state == 'T' &&
           proc_read_stat(&supervisor, slot->supervisor) && supervisor.state == 'T';
}

/* Returns whether the task runs Python. */
static bool read_usage(struct slot *slot, const struct tree *tree)
{
    struct survey *survey = &slot->survey;
    struct workers workers;

    workers_find(&workers, tree, slot->rank);
    /* Only their stacks show the workers of mp.spawn, so those of the last survey stand. */
    if (workers.count == 1 && survey->workers.count && survey->workers.items[0].is_unranked)
        workers = survey->workers;
    const struct usage usage = usage_read(tree, &workers);
    survey->moves += usage_shows_work(&survey->usage, &usage);
    survey->usage = usage;
    survey->is_suspended = is_suspended(slot, tree);
    return workers.count && workers.items[0].is_python;
}

static void read_places(struct slot *slot, const struct tree *tree, char *const *env)
{
    static struct inspection inspection;
    struct survey *survey = &slot->survey;
    bool moved = false;

    inspect_task(&inspection, tree, slot->rank, env);
    for (uint32_t i = 0; i < inspection.workers.count; i++) {
        const struct buf *frames = &inspection.stacks[i].frames;
        /* A reader that fails now and then has seen nothing move. */
        if (!frames->len)
            continue;
        uint32_t hash = text_hash(frames->data, frames->len) | 1U;
        moved |= survey->stack_hashes[i] && hash != survey->stack_hashes[i];
        survey->stack_hashes[i] = hash;
    }
    memcpy(survey->places, inspection.places, inspection.workers.count * sizeof *survey->places);
    survey->workers = inspection.workers;
    survey->moves += moved;
    inspection_free(&inspection);
}

static void run(const struct node_part *node, char *const *env)
{
    uint32_t tasks = node->shared.tasks;
    struct tree all = tree_read_node();
    struct task_tree {
        struct tree tree;
        bool has_python;
    } *trees = calloc(tasks, sizeof *trees);
    unsigned readers = 0;

    /* The counters of all tasks come first, since a stack reader may be slow. */
    for (uint32_t i = 0; trees && i < tasks; i++) {
        struct slot *slot = board_slot(node, i);
        if (!board_is_running(slot))
            continue;
        trees[i].tree = tree_below(&all, slot->program);
        trees[i].has_python = read_usage(slot, &trees[i].tree);
    }
    for (uint32_t i = 0; trees && i < tasks; i++) {
        if (!trees[i].tree.count)
            continue;
        if (readers == READERS_AT_ONCE && wait(NULL) > 0)
            readers--;
        pid_t reader = trees[i].has_python ? subprocess_fork_helper() : -1;
        if (reader == 0)
            stack_follow_into_image(trees[i].tree.items->pid, env);
        if (reader <= 0)
            read_places(board_slot(node, i), &trees[i].tree, env);
        if (reader == 0)
            _exit(EXIT_SUCCESS);
        readers += reader > 0;
    }
    while (wait(NULL) > 0)
        continue;
    free(trees);
}

pid_t survey_start(const struct node_part *node, char *const *env)
{
    pid_t child = subprocess_fork_helper();

    if (child == 0) {
        close(node->link.fd);
        run(node, env);
        _exit(EXIT_SUCCESS);
    }
    return child;
}
