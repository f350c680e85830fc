/* What a batch script looks like from outside. */
#ifndef IDR_PROGRAM_SCRIPT_H
#define IDR_PROGRAM_SCRIPT_H

#include <stdbool.h>

/*
 * Whether nothing in the script argv[0], in its arguments or in the files that those name could
 * start ranks. On `one_node` a launcher such as torchrun can.
 */
bool script_starts_no_step(char *const *argv, bool one_node);

#endif
