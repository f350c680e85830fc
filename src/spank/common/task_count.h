/* Whether the user chose how many tasks run, or left it at Slurm's one for each node. */
#ifndef IDR_COMMON_TASK_COUNT_H
#define IDR_COMMON_TASK_COUNT_H

#include <stdbool.h>
#include <stddef.h>

/* By the job's options, in the environment that srun starts with. */
bool task_count_in_env(char *const *env);

/* By srun's own words, without the program's. If there are none, we cannot tell, and say yes. */
bool task_count_in_command(char *const *words, size_t count);

#endif
