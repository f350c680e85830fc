#include "common/task_count.h"

#include <string.h>

#include "util/text.h"

bool task_count_in_env(char *const *env)
{
    for (; *env; env++)
        if (text_starts_with(*env, "SLURM_NTASKS") || text_starts_with(*env, "SLURM_NPROCS") ||
            text_starts_with(*env, "SLURM_GPUS_PER_TASK") ||
            text_starts_with(*env, "SLURM_HOSTFILE"))
            return true;
    return false;
}

static bool is_task_count(const char *word)
{
    /* -n may follow short options that take no value. */
    if (word[0] == '-' && word[1 + strspn(word + 1, "EHKlOQsuvXZ")] == 'n')
        return true;
    return text_starts_with(word, "--nt") || text_starts_with(word, "--tasks") ||
           text_starts_with(word, "--gpus-per-t");
}

bool task_count_in_command(char *const *words, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (is_task_count(words[i]))
            return true;
    return !count;
}
