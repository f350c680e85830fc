#include "watch/tree.h"

#include <dirent.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "program/program.h"
#include "util/limits.h"
#include "util/process.h"
#include "util/text.h"

struct process {
    pid_t pid;
    pid_t parent;
    bool has_python_name;
};

/* The task first, and every parent before its children. */
struct tree {
    struct process *items;
    size_t count;
};

static void list_all(struct tree *tree)
{
    DIR *folder = opendir("/proc");
    struct process_stat stat;
    uint32_t pid;

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (!text_to_u32(entry->d_name, 1, INT32_MAX, &pid) ||
            !process_read_stat(&stat, (pid_t)pid) || stat.state == 'Z')
            continue;
        struct process *items = array_grow(tree->items, tree->count, sizeof *items);
        if (!items)
            break;
        tree->items = items;
        items[tree->count++] =
            (struct process){(pid_t)pid, stat.parent, program_kind_of(stat.name) == PROGRAM_PYTHON};
    }
    if (folder)
        closedir(folder);
}

static void move_forward(struct tree *tree, size_t from, size_t *kept)
{
    struct process moved = tree->items[from];

    tree->items[from] = tree->items[*kept];
    tree->items[(*kept)++] = moved;
}

static struct tree read_tree(pid_t task)
{
    struct tree tree = {0};
    size_t kept = 0;

    list_all(&tree);
    for (size_t i = 0; i < tree.count && !kept; i++)
        if (tree.items[i].pid == task)
            move_forward(&tree, i, &kept);
    for (size_t parent = 0; parent < kept; parent++)
        for (size_t i = kept; i < tree.count; i++)
            if (tree.items[i].parent == tree.items[parent].pid)
                move_forward(&tree, i, &kept);
    tree.count = kept;
    return tree;
}

void tree_signal(pid_t task, int signal_number)
{
    struct tree tree = read_tree(task);

    kill(task, signal_number);
    for (size_t i = 1; i < tree.count; i++)
        kill(tree.items[i].pid, signal_number);
    free(tree.items);
}

static bool is_python(const struct process *process)
{
    char link[32];
    char path[PATH_MAX] = "";

    snprintf(link, sizeof link, "/proc/%d/exe", process->pid);
    return process->has_python_name ||
           (readlink(link, path, sizeof path - 1) > 0 && program_kind_of(path) == PROGRAM_PYTHON);
}

static bool read_number(pid_t pid, const char *name, uint32_t *value)
{
    char text[16];

    return process_get_variable(text, sizeof text, pid, name) &&
           text_to_u32(text, 0, TASKS_MAX, value);
}

/* A data loader's processes have their worker's rank, and come after it. */
static bool read_worker(struct worker *worker, const struct worker *earlier, size_t count,
                        pid_t pid)
{
    char id[2];

    worker->pid = pid;
    if (!process_get_variable(id, sizeof id, pid, "TORCHELASTIC_RUN_ID") ||
        !read_number(pid, "RANK", &worker->rank) ||
        !read_number(pid, "WORLD_SIZE", &worker->world_size))
        return false;
    for (size_t i = 0; i < count; i++)
        if (earlier[i].rank == worker->rank)
            return false;
    return true;
}

size_t tree_find_workers(struct worker *workers, size_t capacity, pid_t task, uint32_t rank)
{
    struct tree tree = read_tree(task);
    pid_t first_python = 0;
    size_t count = 0;

    for (size_t i = 0; i < tree.count && count < capacity; i++) {
        if (!is_python(&tree.items[i]))
            continue;
        first_python = first_python ? first_python : tree.items[i].pid;
        count += read_worker(&workers[count], workers, count, tree.items[i].pid);
    }
    if (!count)
        workers[count++] = (struct worker){first_python ? first_python
                                           : tree.count ? tree.items[tree.count - 1].pid
                                                        : task,
                                           rank, 0};
    free(tree.items);
    return count;
}
