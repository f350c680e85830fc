/* Other processes: running one for its output, and reading about one in /proc. */
#ifndef IDR_UTIL_PROCESS_H
#define IDR_UTIL_PROCESS_H

#include <sys/types.h>

#include "util/buf.h"

enum { PROCESS_TIMED_OUT = -1, PROCESS_NOT_FOUND = 127 };

/*
 * Runs a program from the PATH in `env`, and appends its standard output and error, up to `limit`
 * bytes. Returns its exit code as a shell gives it, or PROCESS_TIMED_OUT after killing it.
 */
int process_run(struct buf *output, size_t limit, const char *const *argv, char *const *env,
                int milliseconds);

/* From what waitpid() gives, as a shell would show it. */
int process_exit_code(int status);

/* Each closes every descriptor but these: the first at once, and the second at the next exec. */
void process_close_others(const int *kept, size_t count);
void process_close_on_exec(const int *kept, size_t count);

/* For a helper that stays behind: closes all but these, and reopens its streams on /dev/null. */
void process_detach(const int *kept, size_t count);

struct process_stat {
    pid_t parent;
    char state;
    char name[16];
    bool is_exiting;
    unsigned long ticks;       /* of CPU time, in all its threads */
    unsigned long child_ticks; /* in the children that it has waited for */
    unsigned long threads;
    unsigned long pages; /* resident */
};

bool process_read_stat(struct process_stat *stat, pid_t pid);

/* Copies a variable of the process's first environment. False if it is unset or unreadable. */
bool process_get_variable(char *value, size_t size, pid_t pid, const char *name);

#endif
