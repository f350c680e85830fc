/* Finding the real command in a command line: behind wrappers, and in the text of "sh -c". */
#ifndef IDR_PROGRAM_COMMAND_H
#define IDR_PROGRAM_COMMAND_H

#include <stdbool.h>
#include <stddef.h>

#include "util/limits.h"

#define COMMAND_WORDS_MAX 256

/* Start from {0}. */
struct command {
    const char *const *words; /* the real command, up to a NULL; NULL if we cannot tell */
    bool is_followed;         /* its script has further commands */
    /* The words of a script, with a NULL after each of its commands. */
    const char *items[COMMAND_WORDS_MAX + 1];
    size_t count;
    char text[16 * KIB];
};

/* `argv` ends with NULL, and may be NULL. The result points into it. */
void command_find(struct command *command, char *const *argv);

bool command_is_shell(const char *name);

/* Whether a program of this name only starts another: a shell, env, timeout and the like. */
bool command_is_wrapper(const char *name);

#endif
