#include "watch/task/memory.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"
#include "watch/task/tree.h"

/* A container may have mounted an ancestor of our cgroup, so the path's start may be missing. */
static int open_below_mount(const char *mount, const char *group, const char *file)
{
    char path[2 * PATH_MAX];
    int fd = -1;

    for (const char *rest = group; rest && fd < 0; rest = strchr(rest + 1, '/')) {
        snprintf(path, sizeof path, "%.1024s%s/%s", mount, rest, file);
        fd = open(path, O_RDONLY | O_CLOEXEC);
        if (!*rest)
            break;
    }
    return fd;
}

int memory_open_counter(const char *groups, const char *mount)
{
    const char *v1 = strstr(groups, ":memory:/");
    const char *line = v1 ? v1 : strstr(groups, "0::/");
    const char *file = v1 ? "memory.oom_control" : "memory.events";
    char folder[PATH_MAX];
    char group[PATH_MAX];

    if (!line)
        return -1;
    snprintf(folder, sizeof folder, "%s%s", mount, v1 ? "/memory" : "");
    TEXT_COPY(group, strchr(line, '/'));
    group[strcspn(group, "\n")] = '\0';
    /* A cgroup has the file only if its parent gives it the controller. An ancestor's covers it. */
    for (;;) {
        int fd = open_below_mount(folder, group, file);
        if (fd >= 0 || !*group)
            return fd;
        *strrchr(group, '/') = '\0';
    }
}

uint64_t memory_read_counter(int counter)
{
    char text[512] = "";

    if (counter < 0 || pread(counter, text, sizeof text - 1, 0) <= 0)
        return 0;
    return text_number_after(text, "\noom_kill ");
}

/* A large process takes seconds to give its memory back. */
static bool is_dying(pid_t program)
{
    struct tree node = tree_read_node();
    struct tree tree = tree_below(&node, program);
    bool found = false;

    for (size_t i = 0; i < tree.count; i++)
        found |= tree.items[i].stat.is_exiting && !tree.items[i].below_python;
    tree_free(&tree);
    tree_free(&node);
    return found;
}

void memory_update(struct memory_kills *kills, int counter, pid_t program)
{
    uint64_t count = memory_read_counter(counter);

    if (count <= kills->count)
        return;
    kills->count = count;
    kills->last = clock_now();
    if (!program || is_dying(program))
        kills->last_own = kills->last;
}

int memory_open_counter_of(pid_t pid)
{
    struct buf groups = {0};
    char mount[64];

    /* In a container the paths of that file start at the container's own mount. */
    snprintf(mount, sizeof mount, "/proc/%d/root/sys/fs/cgroup", pid);
    if (access(mount, F_OK) < 0)
        TEXT_COPY(mount, "/sys/fs/cgroup");
    int counter = memory_open_counter(file_read_kernel(&groups, "/proc/%d/cgroup", pid), mount);
    buf_free(&groups);
    return counter;
}
