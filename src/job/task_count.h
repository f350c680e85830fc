/* Whether the user chose how many tasks run, or left it at Slurm's one for each node. */
#ifndef IDR_JOB_TASK_COUNT_H
#define IDR_JOB_TASK_COUNT_H

#include <stdbool.h>

/* By the job's options, in the environment that srun starts with. */
bool task_count_in_env(char *const *env);

/* By this process's command line, whose last `program_words` are not srun's. */
bool task_count_in_command(int program_words);

#endif
