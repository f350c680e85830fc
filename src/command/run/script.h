/* The batch script that has started this srun line, if there is one. */
#ifndef IDR_RUN_SCRIPT_H
#define IDR_RUN_SCRIPT_H

#include <stdbool.h>
#include <sys/types.h>

/* Kills it. Returns false if we are that process ourselves, as after "exec srun". */
bool script_kill(pid_t script);

/*
 * Takes a lock that only one of the job's processes can have, and no other user. It lasts as long
 * as the descriptor that this returns. On failure errno is EWOULDBLOCK if another has it.
 */
int script_lock(pid_t script);

/* Whether our standard output is the script's own file, and our messages go to another. */
bool script_has_output_apart(pid_t script);

#endif
