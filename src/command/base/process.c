#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/file.h"
#include "util/text.h"

int process_exit_code(int status)
{
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    return 128 + WTERMSIG(status);
}

/* close_range() is too new for the systems that we support. */
static void treat_others(const int *kept, size_t count, bool only_on_exec)
{
    struct buf status = {0};
    uint64_t limit = text_number_after(file_read_kernel(&status, "/proc/self/status"), "FDSize:");

    buf_free(&status);
    for (int fd = 0; (uint64_t)fd < (limit ? limit : FD_SETSIZE); fd++) {
        bool keep = false;
        for (size_t i = 0; i < count; i++)
            keep |= kept[i] == fd;
        if (!keep && only_on_exec)
            fcntl(fd, F_SETFD, FD_CLOEXEC);
        else if (!keep)
            close(fd);
    }
}

void process_close_others(const int *kept, size_t count)
{
    treat_others(kept, count, false);
}

void process_detach(const int *kept, size_t count)
{
    process_close_others(kept, count);
    for (int fd = 0; fd >= 0 && fd < STDERR_FILENO;)
        fd = open("/dev/null", O_RDWR);
}

void process_close_on_exec(const int *kept, size_t count)
{
    treat_others(kept, count, true);
}

bool process_read_stat(struct process_stat *stat, pid_t pid)
{
    /* As proc(5) numbers the fields. */
    enum {
        STATE = 3,
        PARENT,
        FLAGS = 9,
        MINOR_FAULTS,
        CHILD_MINOR_FAULTS,
        MAJOR_FAULTS,
        USER_TIME = 14,
        SYSTEM_TIME,
        CHILD_USER_TIME,
        CHILD_SYSTEM_TIME,
        THREADS = 20,
        PAGES = 24
    };
    enum { EXITING_FLAG = 4 };
    unsigned long numbers[PAGES + 1] = {0};
    struct buf bytes = {0};
    const char *open = strchr(file_read_kernel(&bytes, "/proc/%d/stat", pid), '(');
    char *rest = open ? strrchr(open, ')') : NULL;

    *stat = (struct process_stat){0};
    if (rest && rest[1]) {
        *rest = '\0';
        TEXT_COPY(stat->name, open + 1);
        rest += 2;
    }
    if (rest)
        stat->state = *rest;
    for (int field = STATE; rest && field <= PAGES; field++)
        numbers[field] = strtoul(strsep(&rest, " "), NULL, 10);
    stat->parent = (pid_t)numbers[PARENT];
    stat->is_exiting = numbers[FLAGS] & EXITING_FLAG;
    stat->ticks = numbers[USER_TIME] + numbers[SYSTEM_TIME];
    stat->child_ticks = numbers[CHILD_USER_TIME] + numbers[CHILD_SYSTEM_TIME];
    stat->faults = numbers[MINOR_FAULTS] + numbers[CHILD_MINOR_FAULTS] + numbers[MAJOR_FAULTS];
    stat->threads = numbers[THREADS];
    stat->pages = numbers[PAGES];
    buf_free(&bytes);
    return stat->state;
}

bool process_get_variable(char *value, size_t size, pid_t pid, const char *name)
{
    struct buf bytes = {0};
    const char *start = file_read_kernel(&bytes, "/proc/%d/environ", pid);
    size_t len = strlen(name);
    bool found = false;

    for (const char *at = start; !found && at < start + bytes.len; at += strlen(at) + 1) {
        found = strncmp(at, name, len) == 0 && at[len] == '=';
        if (found)
            text_copy(value, size, at + len + 1);
    }
    buf_free(&bytes);
    return found;
}
