/* The processes of this node, and those below one task. */
#ifndef IDR_WATCH_TASK_TREE_H
#define IDR_WATCH_TASK_TREE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/proc.h"
#include "base/process.h"

/* The names that our own processes take. */
#define SUPERVISOR_NAME "idr-torch-watch"
#define WATCHER_NAME "idr-torch-node"

struct process {
    pid_t pid;
    struct process_stat stat;
    size_t parent_index; /* in its tree; the root's is its own */
    bool is_python;
    bool is_shell;
    bool is_wrapper;    /* a shell, env, timeout and the like */
    bool below_python;  /* an ancestor in its tree is Python */
    bool below_program; /* an ancestor in its tree is no shell or wrapper */
};

struct tree {
    struct process *items;
    size_t count;
};

/* Reads /proc once, for any number of calls of tree_below(). */
struct tree tree_read_node(void);

/* The root first, and every parent before its children. It is empty if the root has gone. */
struct tree tree_below(const struct tree *node, pid_t root);

/* The same for one task, from a reading of its own. */
struct tree tree_read_below(pid_t root);

/* Whether the process at one index is an ancestor of that at another. */
bool tree_is_above(const struct tree *tree, size_t upper, size_t lower);

/* Appends the processes of `other`. */
void tree_add_all(struct tree *tree, const struct tree *other);
void tree_signal(const struct tree *tree, int signal_number);
void tree_free(struct tree *tree);

/* Kills the other processes that have a run's tag, but spared ones. Returns how many it found. */
size_t tree_kill_tagged(uint32_t tag, bool (*is_spared)(pid_t pid, const void *arg),
                        const void *arg);

#endif
