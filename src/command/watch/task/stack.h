/* A process's Python stack, as py-spy or pystack reads it. Neither stops the process. */
#ifndef IDR_WATCH_TASK_STACK_H
#define IDR_WATCH_TASK_STACK_H

#include <sys/types.h>

#include "watch/frames.h"

enum stack_status { STACK_READ, STACK_NO_READER, STACK_FORBIDDEN, STACK_UNREADABLE };

/* Start from {0}. */
struct stack {
    enum stack_status status;
    struct buf frames; /* of the main thread, innermost first: lines of "function (path:line)" */
};

/* The readers are taken from the PATH in `env`. */
void stack_read(struct stack *stack, pid_t pid, char *const *env);

bool stack_has_reader(char *const *env);

/* If the process's container has a reader, moves the caller into its image, for good. */
void stack_follow_into_image(pid_t pid, char *const *env);

/* Each edits `output`. */
void stack_parse_py_spy(struct stack *stack, char *output, pid_t pid);
void stack_parse_pystack(struct stack *stack, char *output, pid_t pid);

/* Appends the innermost frame and the user's own, as in "f (a.py:1) from main (b.py:2)". */
void stack_write_short(struct buf *out, const char *frames);

/* Appends the innermost frame outside the libraries, with a short path; or else the innermost. */
void stack_write_users_frame(struct buf *out, const char *frames);

/* Whether it waits in torch.distributed for other ranks. */
bool stack_awaits_peers(const char *frames);

/* Whether a frame is in this function, and in a file whose path holds `file`. */
bool stack_has_frame(const char *frames, const char *function, const char *file);

/* Runs a stack reader as subprocess_run() does, and keeps colours out of its output. */
int stack_run_reader(struct buf *output, size_t limit, const char *const *command, char *const *env,
                     int milliseconds);

#endif
