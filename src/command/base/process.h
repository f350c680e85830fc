/* This process's descriptors, and what /proc says about another process. */
#ifndef IDR_BASE_PROCESS_H
#define IDR_BASE_PROCESS_H

#include <sys/types.h>

#include "util/buf.h"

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
    unsigned long faults;      /* of pages, also in those children */
    unsigned long threads;
    unsigned long pages; /* resident */
};

bool process_read_stat(struct process_stat *stat, pid_t pid);

/* Copies a variable of the process's first environment. False if it is unset or unreadable. */
bool process_get_variable(char *value, size_t size, pid_t pid, const char *name);

#endif
