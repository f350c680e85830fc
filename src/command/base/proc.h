/* What /proc says about a process. Nothing else in the command knows its paths. */
#ifndef IDR_BASE_PROC_H
#define IDR_BASE_PROC_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/buf.h"

#define PROC_PATH_SIZE 96

/* Writes the path of an entry such as "root" or "fd/3", and returns it. */
const char *proc_path(char path[PROC_PATH_SIZE], pid_t pid, const char *entry, ...)
    PRINTF_LIKE(3, 4);

/* Each replaces `text` with a file such as "status", and returns it; "" on any failure. */
const char *proc_read(struct buf *text, pid_t pid, const char *file);
const char *proc_read_thread(struct buf *text, pid_t pid, pid_t thread, const char *file);

/* The numbers in a folder of /proc. Free `items`. */
struct proc_list {
    int *items;
    size_t count;
    bool is_forbidden;
};

struct proc_list proc_list_processes(void);
struct proc_list proc_list_threads(pid_t pid);
struct proc_list proc_list_descriptors(pid_t pid);

/*
 * Copies what a descriptor is open on, such as "socket:[123]", and returns it; "" if it is closed.
 */
const char *proc_name_descriptor(char *name, size_t size, pid_t pid, int fd);

struct process_stat {
    pid_t parent;
    char state;
    char name[16];
    bool is_exiting;
    unsigned long ticks;       /* of CPU time, in all its threads */
    unsigned long child_ticks; /* in the children that it has waited for */
    unsigned long faults;      /* of pages, also in those children */
    unsigned long threads;
    unsigned long pages; /* resident */
};

/* For a thread's id, only the state and the name are that thread's own. */
bool proc_read_stat(struct process_stat *stat, pid_t pid);

/* For how long a thread has run, and for how long it has waited for a CPU, in nanoseconds. */
struct cpu_times {
    uint64_t run;
    uint64_t wait;
};

struct cpu_times proc_read_times(pid_t pid, pid_t thread);

/* Copies a variable of the process's first environment. False if it is unset or unreadable. */
bool proc_get_variable(char *value, size_t size, pid_t pid, const char *name);

/* A bit for each signal, as the kernel has them. */
#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

struct proc_signals {
    uint64_t caught;
    uint64_t ignored;
};

struct proc_signals proc_read_signals(pid_t pid);

#endif
