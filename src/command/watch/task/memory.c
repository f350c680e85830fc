#include "watch/task/memory.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/proc.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/limits.h"
#include "util/text.h"
#include "watch/task/tree.h"

/* A cgroup with the memory controller. */
struct cgroup {
    bool is_v1;
    char name[PATH_MAX];
    char folder[2 * PATH_MAX];
};

static const char *name_counter_file(const struct cgroup *group)
{
    return group->is_v1 ? "memory.oom_control" : "memory.events";
}

/* A container may have mounted an ancestor of our cgroup, so the path's start may be missing. */
static bool find_below_mount(struct cgroup *group, const char *mount)
{
    char path[sizeof group->folder + 32];

    for (const char *rest = group->name; rest; rest = *rest ? strchr(rest + 1, '/') : NULL) {
        snprintf(group->folder, sizeof group->folder, "%.1024s%s%s", mount,
                 group->is_v1 ? "/memory" : "", rest);
        snprintf(path, sizeof path, "%s/%s", group->folder, name_counter_file(group));
        if (access(path, R_OK) == 0)
            return true;
    }
    return false;
}

/* A cgroup has the files only if its parent gives it the controller. An ancestor's cover it. */
static bool find_cgroup(struct cgroup *group, const char *groups, const char *mount)
{
    const char *v1 = strstr(groups, ":memory:/");
    const char *line = v1 ? v1 : strstr(groups, "0::/");

    if (!line)
        return false;
    group->is_v1 = v1;
    TEXT_COPY(group->name, strchr(line, '/'));
    group->name[strcspn(group->name, "\n")] = '\0';
    while (!find_below_mount(group, mount)) {
        if (!group->name[0])
            return false;
        *strrchr(group->name, '/') = '\0';
    }
    return true;
}

int memory_open_counter(const char *groups, const char *mount)
{
    static struct cgroup group;
    char path[sizeof group.folder + 32];

    if (!find_cgroup(&group, groups, mount))
        return -1;
    snprintf(path, sizeof path, "%s/%s", group.folder, name_counter_file(&group));
    return open(path, O_RDONLY | O_CLOEXEC);
}

static uint64_t read_unreclaimable(const char *stat, bool is_v1)
{
    if (is_v1)
        return text_number_after(stat, "\ntotal_rss ") + text_number_after(stat, "\ntotal_shmem ");
    return text_number_after(stat, "anon ") + text_number_after(stat, "\nshmem ");
}

void memory_read_use(uint32_t *used_mb, uint32_t *limit_mb, const char *groups, const char *mount)
{
    static struct cgroup group;
    struct buf folder = {0};
    struct buf text = {0};

    if (!find_cgroup(&group, groups, mount) || !strstr(group.name, "/step_"))
        return;
    buf_puts(&folder, group.folder);
    /* The last round is that of the job, which is the step's parent. */
    for (const char *rest = strstr(group.name, "/step_");; rest = strchr(rest + 1, '/')) {
        const char *file = group.is_v1 ? "memory.limit_in_bytes" : "memory.max";
        uint64_t limit =
            text_number_after(file_read_kernel(&text, "%s/%s", buf_text(&folder), file), "") / KIB /
            KIB;
        if (limit && limit < UINT32_MAX && (!*limit_mb || limit < *limit_mb)) {
            *limit_mb = (uint32_t)limit;
            file_read_kernel(&text, "%s/memory.stat", buf_text(&folder));
            *used_mb = (uint32_t)(read_unreclaimable(buf_text(&text), group.is_v1) / KIB / KIB);
        }
        if (!rest)
            break;
        buf_puts(&folder, "/..");
    }
    buf_free(&folder);
    buf_free(&text);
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

/* In a container the paths of /proc/PID/cgroup start at the container's own mount. */
static const char *find_mount(char mount[PROC_PATH_SIZE], pid_t pid)
{
    if (access(proc_path(mount, pid, "root/sys/fs/cgroup"), F_OK) < 0)
        return "/sys/fs/cgroup";
    return mount;
}

int memory_open_counter_of(pid_t pid)
{
    struct buf groups = {0};
    char mount[PROC_PATH_SIZE];
    int counter = memory_open_counter(proc_read(&groups, pid, "cgroup"), find_mount(mount, pid));

    buf_free(&groups);
    return counter;
}

void memory_read_use_of(uint32_t *used_mb, uint32_t *limit_mb, pid_t pid, const char *host_groups)
{
    struct buf groups = {0};

    if (!strstr(proc_read(&groups, pid, "cgroup"), "/step_")) {
        /*
         * Under cgroup v2 a task begins in slurmstepd's own group, beside that of the user's
         * processes.
         */
        const char *own = strstr(host_groups, ":memory:") ? NULL : strstr(host_groups, "/slurm\n");
        buf_truncate(&groups, 0);
        if (own)
            buf_printf(&groups, "%.*s/user\n", (int)(own - host_groups), host_groups);
        else
            buf_puts(&groups, host_groups);
    }
    memory_read_use(used_mb, limit_mb, buf_text(&groups), "/sys/fs/cgroup");
    buf_free(&groups);
}
