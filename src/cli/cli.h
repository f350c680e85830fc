/* The subcommands. Each gets the words after its name, and returns the exit code. */
#ifndef IDR_CLI_CLI_H
#define IDR_CLI_CLI_H

#include <stdbool.h>

#include "util/error.h"

enum { EXIT_USAGE = 2, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

int command_run(int argc, char **argv);
int command_explain(int argc, char **argv);
int command_profiles(int argc, char **argv);
int command_doctor(int argc, char **argv);

/* Prints the error and returns `code`. */
int cli_fail(int code, const struct error *err);
int cli_refuse_word(const char *word);

/* Reads "NAME VALUE" or "NAME=VALUE" at argv[*at], and moves to its last word. */
bool cli_option(char **argv, int *at, const char *name, const char **value);

#endif
