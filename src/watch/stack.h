/* A process's Python stack, as py-spy or pystack reads it. Neither stops the process. */
#ifndef IDR_WATCH_STACK_H
#define IDR_WATCH_STACK_H

#include <sys/types.h>

#include "proto/watch.h"

enum stack_status { STACK_READ, STACK_NO_READER, STACK_FORBIDDEN, STACK_UNREADABLE };

/* Start from {0}. */
struct stack {
    enum stack_status status;
    struct buf frames; /* of the main thread, innermost first: lines of "function (path:line)" */
};

/* The readers are taken from the PATH in `env`. */
void stack_read(struct stack *stack, pid_t pid, char *const *env);

/* Each edits `output`. */
void stack_parse_py_spy(struct stack *stack, char *output, pid_t pid);
void stack_parse_pystack(struct stack *stack, char *output, pid_t pid);

/* Completes "rank 2 is ...": the innermost frame and the user's own, or else the process's state.
 */
void stack_place(char place[PLACE_SIZE], const struct stack *stack, pid_t pid);

bool stack_awaits_peers(const struct stack *stack);

/* Whether Python is done, and waits for its other threads. */
bool stack_is_shutting_down(const struct stack *stack);

#endif
