#include "base/proc.h"

#include <dirent.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/file.h"
#include "util/text.h"

const char *proc_path(char path[PROC_PATH_SIZE], pid_t pid, const char *entry, ...)
{
    int len = snprintf(path, PROC_PATH_SIZE, "/proc/%d/", pid);
    va_list args;

    va_start(args, entry);
    vsnprintf(path + len, PROC_PATH_SIZE - (size_t)len, entry, args);
    va_end(args);
    return path;
}

const char *proc_read(struct buf *text, pid_t pid, const char *file)
{
    return file_read_kernel(text, "/proc/%d/%s", pid, file);
}

const char *proc_read_thread(struct buf *text, pid_t pid, pid_t thread, const char *file)
{
    return file_read_kernel(text, "/proc/%d/task/%d/%s", pid, thread, file);
}

static struct proc_list list_numbers(const char *path)
{
    DIR *folder = opendir(path);
    struct proc_list list = {.is_forbidden = !folder && errno != ENOENT};
    uint32_t number;

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (!text_to_u32(entry->d_name, 0, INT32_MAX, &number))
            continue;
        int *items = array_grow(list.items, list.count, sizeof *items);
        if (!items)
            break;
        list.items = items;
        items[list.count++] = (int)number;
    }
    if (folder)
        closedir(folder);
    return list;
}

struct proc_list proc_list_processes(void)
{
    return list_numbers("/proc");
}

struct proc_list proc_list_threads(pid_t pid)
{
    char path[PROC_PATH_SIZE];

    return list_numbers(proc_path(path, pid, "task"));
}

struct proc_list proc_list_descriptors(pid_t pid)
{
    char path[PROC_PATH_SIZE];

    return list_numbers(proc_path(path, pid, "fd"));
}

const char *proc_name_descriptor(char *name, size_t size, pid_t pid, int fd)
{
    char path[PROC_PATH_SIZE];
    ssize_t len = readlink(proc_path(path, pid, "fd/%d", fd), name, size - 1);

    name[len > 0 ? len : 0] = '\0';
    return name;
}

bool proc_read_stat(struct process_stat *stat, pid_t pid)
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
    proc_read(&bytes, pid, "stat");
    char *open = bytes.len ? strchr(bytes.data, '(') : NULL;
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

bool proc_get_variable(char *value, size_t size, pid_t pid, const char *name)
{
    struct buf bytes = {0};
    const char *start = proc_read(&bytes, pid, "environ");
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

struct cpu_times proc_read_times(pid_t pid, pid_t thread)
{
    struct buf text = {0};
    const char *line = proc_read_thread(&text, pid, thread, "schedstat");
    const struct cpu_times times = {text_number_after(line, ""), text_number_after(line, " ")};

    buf_free(&text);
    return times;
}

static uint64_t read_mask(const char *status, const char *name)
{
    const char *line = strstr(status, name);

    return line ? strtoull(line + strlen(name), NULL, 16) : 0;
}

struct proc_signals proc_read_signals(pid_t pid)
{
    struct buf text = {0};
    const char *status = proc_read(&text, pid, "status");
    const struct proc_signals signals = {read_mask(status, "\nSigCgt:"),
                                         read_mask(status, "\nSigIgn:")};

    buf_free(&text);
    return signals;
}
