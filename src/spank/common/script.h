/* What a batch script looks like from outside. */
#ifndef IDR_COMMON_SCRIPT_H
#define IDR_COMMON_SCRIPT_H

#include <stdbool.h>

/*
 * Whether the script argv[0] runs Python itself, and neither it nor its arguments name srun or a
 * launcher. No other file is opened: one that the script names could be a FIFO with data in it.
 */
bool script_runs_python_alone(char *const *argv);

/* The same for Python or a launcher such as torchrun, where only srun would do. */
bool script_lacks_srun(char *const *argv);

#endif
