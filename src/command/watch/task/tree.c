#include "watch/task/tree.h"

#include <limits.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/proc.h"
#include "program/command.h"
#include "program/program.h"
#include "util/tag.h"
#include "util/text.h"

static void add(struct tree *tree, const struct process *process)
{
    struct process *items = array_grow(tree->items, tree->count, sizeof *items);

    if (items) {
        tree->items = items;
        items[tree->count++] = *process;
    }
}

static int by_parent(const void *a, const void *b)
{
    const struct process *left = a;
    const struct process *right = b;

    if (left->stat.parent != right->stat.parent)
        return left->stat.parent - right->stat.parent;
    return left->pid - right->pid;
}

struct tree tree_read_node(void)
{
    struct proc_list pids = proc_list_processes();
    struct tree node = {0};

    for (size_t i = 0; i < pids.count; i++) {
        struct process process = {.pid = pids.items[i]};
        if (proc_read_stat(&process.stat, process.pid))
            add(&node, &process);
    }
    free(pids.items);
    if (node.count)
        qsort(node.items, node.count, sizeof *node.items, by_parent);
    return node;
}

static size_t find_first_child(const struct tree *node, pid_t parent)
{
    size_t low = 0;
    size_t high = node->count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        if (node->items[middle].stat.parent < parent)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A script and PyTorch both change the process's name, so its file is what counts. */
static void identify(struct process *process)
{
    char link[PROC_PATH_SIZE];
    char path[PATH_MAX] = "";

    if (readlink(proc_path(link, process->pid, "exe"), path, sizeof path - 1) <= 0)
        TEXT_COPY(path, process->stat.name);
    /* The kernel adds " (deleted)" once the environment has been replaced. */
    const char *name = text_base_name(path);
    path[name - path + (ptrdiff_t)strcspn(name, " ")] = '\0';
    process->is_python = program_kind_of(name) == PROGRAM_PYTHON;
    process->is_shell = command_is_shell(name);
    process->is_wrapper = command_is_wrapper(name);
}

struct tree tree_below(const struct tree *node, pid_t root)
{
    struct process process = {.pid = root};
    struct tree tree = {0};

    if (proc_read_stat(&process.stat, root))
        add(&tree, &process);
    /* The second bound holds if a pid was reused while /proc was read, and made a loop. */
    for (size_t i = 0; i < tree.count && tree.count <= node->count + 1; i++) {
        identify(&tree.items[i]);
        const struct process parent = tree.items[i];
        for (size_t at = find_first_child(node, parent.pid);
             at < node->count && node->items[at].stat.parent == parent.pid; at++) {
            process = node->items[at];
            process.parent_index = i;
            process.below_python = parent.below_python || parent.is_python;
            process.below_program = parent.below_program || !parent.is_wrapper;
            add(&tree, &process);
        }
    }
    return tree;
}

struct tree tree_read_below(pid_t root)
{
    struct tree node = tree_read_node();
    struct tree tree = tree_below(&node, root);

    tree_free(&node);
    return tree;
}

bool tree_is_above(const struct tree *tree, size_t upper, size_t lower)
{
    size_t at = lower;

    while (at > upper)
        at = tree->items[at].parent_index;
    return at == upper && upper != lower;
}

void tree_add_all(struct tree *tree, const struct tree *other)
{
    for (size_t i = 0; i < other->count; i++)
        add(tree, &other->items[i]);
}

void tree_signal(const struct tree *tree, int signal_number)
{
    for (size_t i = 0; i < tree->count; i++)
        kill(tree->items[i].pid, signal_number);
}

void tree_free(struct tree *tree)
{
    free(tree->items);
    *tree = (struct tree){0};
}

/*
 * prlimit() would refuse a process that has another group, as under sg. This file is open to all.
 */
static bool has_tag(pid_t pid, uint32_t tag, struct buf *text)
{
    const char *limits = proc_read(text, pid, "limits");

    return text_number_after(limits, "\nMax file locks") == tag_limit(tag);
}

size_t tree_kill_tagged(uint32_t tag, bool (*is_spared)(pid_t pid, const void *arg),
                        const void *arg)
{
    struct tree all = tree_read_node();
    struct buf text = {0};
    size_t found = 0;

    for (const struct process *at = all.items; at < all.items + all.count; at++) {
        if (at->pid == getpid() || !has_tag(at->pid, tag, &text) ||
            (is_spared && is_spared(at->pid, arg)))
            continue;
        /* Another user can give a process our tag, and we have no right to signal that one. */
        if (kill(at->pid, SIGKILL) < 0)
            continue;
        /* A process whose first thread has gone looks like a zombie, while its others run. */
        found += at->stat.state != 'Z' || at->stat.threads > 1;
    }
    buf_free(&text);
    tree_free(&all);
    return found;
}
