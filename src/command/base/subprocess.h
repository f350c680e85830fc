/* A child process whose output we read. It has a process group of its own, and dies with us. */
#ifndef IDR_BASE_SUBPROCESS_H
#define IDR_BASE_SUBPROCESS_H

#include <sys/types.h>

#include "util/buf.h"

enum { PROCESS_TIMED_OUT = -1, PROCESS_NOT_FOUND = 127 };

struct subprocess {
    pid_t pid;
    int output; /* -1 at its end */
    bool has_ended;
    int status; /* as waitpid() gives it */
};

/* As fork(). The child has no input, and its two output streams lead to us. */
pid_t subprocess_fork(struct subprocess *child);

/* As fork(), for a child that has its own way to give its result. It too dies with us. */
pid_t subprocess_fork_helper(void);

/* In the child: becomes a program from the PATH in `env`. */
_Noreturn void subprocess_exec(const char *const *argv, char *const *env);

/*
 * Appends what the child has printed so far, while `output` is below `limit` bytes. It does not
 * wait. Returns whether the child has ended.
 */
bool subprocess_work(struct subprocess *child, struct buf *output, size_t limit);

/* Kills the child and all that it has started. */
void subprocess_kill(const struct subprocess *child);

/* Returns its exit code as a shell gives it, or PROCESS_TIMED_OUT after killing it. */
int subprocess_finish(struct subprocess *child, struct buf *output, size_t limit, int milliseconds);

/*
 * From now on subprocess_finish() waits through this, so that the caller's other work goes on. It
 * returns when `fd` is readable or after that long, and false if the child should be given up.
 */
void subprocess_set_waiter(bool (*waiter)(int fd, int milliseconds));

/* Waits in that way for a moment, or until `fd` is readable. Returns false to give the child up. */
bool subprocess_pause(int fd);

/* Runs a function in a child, as for a file system that may hang. Its result is the exit code. */
int subprocess_call(struct buf *output, int (*function)(const void *arg), const void *arg,
                    int milliseconds);

/* The same for a program. */
int subprocess_run(struct buf *output, size_t limit, const char *const *argv, char *const *env,
                   int milliseconds);

#endif
