/*
 * A step's memory, by its cgroup: its use, and the kernel's kills, whose victim sees only signal 9.
 */
#ifndef IDR_WATCH_TASK_MEMORY_H
#define IDR_WATCH_TASK_MEMORY_H

#include <stdint.h>
#include <sys/types.h>

/* The cgroup's count covers other tasks too, so it matters when it rose. Plain data. */
struct memory_kills {
    uint64_t count;
    int64_t last;     /* when it was last seen to rise; 0 if never */
    int64_t last_own; /* the same, while one of this task's processes was dying */
};

/*
 * Opens the file that counts such kills, or returns -1. `groups` is the text of /proc/self/cgroup,
 * and `mount` is where the cgroups are mounted.
 */
int memory_open_counter(const char *groups, const char *mount);

int memory_open_counter_of(pid_t pid);
uint64_t memory_read_counter(int counter);

/* Notes a rise. `program` is 0 once it has ended. */
void memory_update(struct memory_kills *kills, int counter, pid_t program);

/*
 * What the kernel cannot reclaim, and the tightest limit of the step and its job. Both may stay 0.
 */
void memory_read_use(uint32_t *used_mb, uint32_t *limit_mb, const char *groups, const char *mount);

/*
 * A cgroup namespace hides the step from us. Its groups on the host then stand in; they may be "".
 */
void memory_read_use_of(uint32_t *used_mb, uint32_t *limit_mb, pid_t pid, const char *host_groups);

#endif
