#include "watch/task/idle.h"

#include <stdlib.h>
#include <string.h>

#include "util/text.h"

#define LOOK_MS 400
/* The kernel moves a few pages of a spinning process between NUMA nodes, which counts as faults. */
#define FEW_PAGES 32U
/* Each rank asks PyTorch's store once a second whether it should dump its state. */
#define FEW_BYTES (16 * KIB)
/*
 * A thread that spins still waits for a lock now and then. One that feeds a socket waits far more.
 */
#define FEW_SLEEPS 50U

/* A thread that waits for a disk has the state D, for Lustre I, and for FUSE a plain S. */
static bool has_held_thread(pid_t pid)
{
    struct proc_list threads = proc_list_threads(pid);
    struct process_stat thread;
    struct buf text = {0};
    bool is_held = false;

    for (size_t i = 0; i < threads.count && !is_held; i++) {
        if (!proc_read_stat(&thread, threads.items[i]))
            continue;
        is_held = strchr("DIT", thread.state) ||
                  strcmp(proc_read_thread(&text, pid, threads.items[i], "wchan"),
                         "request_wait_answer") == 0;
    }
    free(threads.items);
    buf_free(&text);
    return is_held;
}

static void add_task(struct traces *traces, struct sockets *sockets, const struct tree *tree)
{
    struct workers workers;

    workers_find(&workers, tree, 0);
    const struct usage usage = usage_read(tree, &workers);
    traces->bytes += usage.bytes;
    traces->main_sleeps += usage.main_waits;
    for (const struct process *at = tree->items; at < tree->items + tree->count; at++) {
        bool is_sleeping_rank = workers_have(&workers, at->pid) && at->stat.state != 'R';
        traces->faults += at->stat.faults;
        traces->pages += at->stat.pages;
        /* We stop a wrapper ourselves, while the program below it has our signal. */
        bool is_held_wrapper =
            at->stat.state == 'T' && !workers_have(&workers, at->pid) && !at->below_python;
        traces->all_spin =
            traces->all_spin && !is_sleeping_rank && (is_held_wrapper || !has_held_thread(at->pid));
        if (traces->all_spin)
            sockets_add_process(sockets, at->pid);
    }
}

static struct traces read_traces(const struct node_part *node)
{
    struct tree all = tree_read_node();
    struct traces traces = {.all_spin = true};
    struct sockets sockets = {0};

    for (uint32_t i = 0; i < node->shared.tasks; i++) {
        const struct slot *slot = board_slot(node, i);
        if (!board_is_running(slot))
            continue;
        struct tree tree = tree_below(&all, slot->program);
        traces.outputs += slot->outputs + slot->blocks;
        add_task(&traces, &sockets, &tree);
        tree_free(&tree);
    }
    /* In a large step, the store on the master's port sends much in answer to those questions. */
    traces.tcp = tcp_read_traffic(&sockets, node->shared.data->world.master_port);
    tree_free(&all);
    return traces;
}

static bool have_only_spun(const struct traces *before, const struct traces *now)
{
    bool has_touched_memory =
        now->faults > before->faults + FEW_PAGES || now->pages > before->pages + FEW_PAGES;
    bool has_used_files = now->outputs != before->outputs || now->bytes != before->bytes;
    bool has_sent =
        now->tcp.identity != before->tcp.identity || now->tcp.sent > before->tcp.sent + FEW_BYTES;
    bool has_slept = now->main_sleeps > before->main_sleeps + FEW_SLEEPS;

    return now->all_spin && !has_slept && !has_touched_memory && !has_used_files && !has_sent;
}

bool idle_look(struct idle *idle, const struct node_part *node, int64_t now)
{
    if (!idle->has_begun || now - idle->looked_at >= LOOK_MS) {
        const struct traces traces = read_traces(node);
        if (!idle->has_begun || !have_only_spun(&idle->traces, &traces)) {
            idle->traces = traces;
            idle->since = now;
        }
        idle->has_begun = true;
        idle->looked_at = now;
    }
    return idle->looked_at - idle->since >= IDLE_MS;
}
