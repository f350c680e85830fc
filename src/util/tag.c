#include "util/tag.h"

#include <dirent.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "util/process.h"
#include "util/text.h"

/* It is far above any real limit, also where one is enforced. */
static rlim_t limit_of(uint32_t tag)
{
    return (rlim_t)1 << 48 | tag;
}

uint32_t tag_for_node(uint32_t tag, const char *node)
{
    return tag ^ text_hash(node, strlen(node));
}

bool tag_set(uint32_t tag)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_LOCKS, &limit) < 0)
        return false;
    limit.rlim_cur = limit_of(tag);
    return setrlimit(RLIMIT_LOCKS, &limit) == 0;
}

size_t tag_kill(uint32_t tag, bool (*is_spared)(pid_t pid, const void *arg), const void *arg)
{
    DIR *folder = opendir("/proc");
    size_t found = 0;
    uint32_t number;

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        struct process_stat stat;
        struct rlimit limit;
        if (!text_to_u32(entry->d_name, 1, INT32_MAX, &number))
            continue;
        pid_t pid = (pid_t)number;
        if (prlimit(pid, RLIMIT_LOCKS, NULL, &limit) < 0 || limit.rlim_cur != limit_of(tag) ||
            pid == getpid() || (is_spared && is_spared(pid, arg)))
            continue;
        kill(pid, SIGKILL);
        /* A process whose first thread has gone looks like a zombie, while its others run. */
        found += process_read_stat(&stat, pid) && (stat.state != 'Z' || stat.threads > 1);
    }
    if (folder)
        closedir(folder);
    return found;
}
