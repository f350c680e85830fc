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

/* In the child: becomes a program from the PATH in `env`. */
_Noreturn void subprocess_exec(const char *const *argv, char *const *env);

/*
 * Waits at most this long, and appends what the child has printed, while `output` is below `limit`
 * bytes. Returns whether the child has ended.
 */
bool subprocess_work(struct subprocess *child, struct buf *output, size_t limit, int milliseconds);

/* Kills the child and all that it has started. */
void subprocess_kill(const struct subprocess *child);

/* Returns its exit code as a shell gives it, or PROCESS_TIMED_OUT after killing it. */
int subprocess_finish(struct subprocess *child, struct buf *output, size_t limit, int milliseconds);

/* All of the above in one call. */
int subprocess_run(struct buf *output, size_t limit, const char *const *argv, char *const *env,
                   int milliseconds);

#endif
