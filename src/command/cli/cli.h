/* The subcommands. Each gets the words from its own name on, and returns the exit code. */
#ifndef IDR_CLI_CLI_H
#define IDR_CLI_CLI_H

#include <getopt.h>
#include <stdbool.h>

#include "util/error.h"

enum { EXIT_USAGE = 2, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

int command_run(int argc, char **argv);
int command_explain(int argc, char **argv);
int command_profiles(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_status(int argc, char **argv);
int command_stacks(int argc, char **argv);
int command_history(int argc, char **argv);
int command_order(int argc, char **argv); /* stop and restart */

/* The end of those two on the host of a job's script. */
void order_answer_on_node(char **words);

/* Prints the error and returns `code`. */
int cli_fail(int code, const struct error *err);
int cli_refuse_word(const char *word);

/* getopt_long(), which returns '?' after it has printed one line on a bad option. */
int cli_next_option(int argc, char **argv, const struct option *options);

/* This program's own file, for srun to start on other nodes. */
const char *cli_own_path(void);

#endif
