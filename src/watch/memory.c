#include "watch/memory.h"

#include <stdlib.h>
#include <string.h>

#include "util/file.h"

static unsigned long read_count(const char *groups, const char *key, const char *mount,
                                const char *file)
{
    const char *path = strstr(groups, key);
    struct buf bytes = {0};

    if (!path)
        return 0;
    path += strlen(key);
    const char *count =
        strstr(file_read_kernel(&bytes, "%s/%.*s/%s", mount, (int)strcspn(path, "\n"), path, file),
               "\noom_kill ");
    unsigned long kills = count ? strtoul(count + strlen("\noom_kill "), NULL, 10) : 0;
    buf_free(&bytes);
    return kills;
}

unsigned long memory_count_kills(void)
{
    struct buf bytes = {0};
    const char *groups = file_read_kernel(&bytes, "/proc/self/cgroup");
    unsigned long kills =
        strstr(groups, ":memory:/")
            ? read_count(groups, ":memory:/", "/sys/fs/cgroup/memory", "memory.oom_control")
            : read_count(groups, "0::/", "/sys/fs/cgroup", "memory.events");

    buf_free(&bytes);
    return kills;
}
