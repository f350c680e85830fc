#include "watch/task/idle.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/proc.h"

#define LOOK_MS 400
/* The kernel moves a few pages of a spinning process between NUMA nodes, which counts as faults. */
#define FEW_PAGES 32U

static bool has_held_thread(pid_t pid)
{
    struct process_stat thread;
    bool is_held = false;
    char path[32];

    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *threads = opendir(path);
    for (const struct dirent *entry; threads && !is_held && (entry = readdir(threads));)
        is_held = proc_read_stat(&thread, (pid_t)strtol(entry->d_name, NULL, 10)) &&
                  (thread.state == 'D' || thread.state == 'T');
    if (threads)
        closedir(threads);
    return is_held;
}

static struct traces read_traces(const struct node_part *node)
{
    struct tree all = tree_read_node();
    struct traces traces = {0};

    for (uint32_t i = 0; i < node->shared.tasks; i++) {
        const struct slot *slot = board_slot(node, i);
        if (!board_is_running(slot))
            continue;
        struct tree tree = tree_below(&all, slot->program);
        traces.outputs += slot->outputs + slot->blocks;
        traces.bytes += usage_read(&tree, &(struct workers){0}).bytes;
        for (const struct process *at = tree.items; at < tree.items + tree.count; at++) {
            traces.faults += at->stat.faults;
            traces.pages += at->stat.pages;
            traces.is_held_up = traces.is_held_up || has_held_thread(at->pid);
        }
        tree_free(&tree);
    }
    tree_free(&all);
    return traces;
}

bool idle_look(struct idle *idle, const struct node_part *node, int64_t now)
{
    const struct traces *before = &idle->traces;

    if (!idle->has_begun || now - idle->looked_at >= LOOK_MS) {
        const struct traces traces = read_traces(node);
        bool has_touched_memory =
            traces.faults > before->faults + FEW_PAGES || traces.pages > before->pages + FEW_PAGES;
        if (!idle->has_begun || traces.is_held_up || has_touched_memory ||
            traces.outputs != before->outputs || traces.bytes != before->bytes) {
            idle->traces = traces;
            idle->since = now;
        }
        idle->has_begun = true;
        idle->looked_at = now;
    }
    return idle->looked_at - idle->since >= IDLE_MS;
}
