/* The one place where Slurm's commands are started, so that a test can put its own Slurm here. */
#include <stdlib.h>
#include <unistd.h>

#include "config/layers.h"
#include "slurm/commands.h"
#include "util/env.h"
#include "util/text.h"

#define OUTPUT_MAX (KIB * KIB * KIB)

/* These say how to reach the cluster. Inside a job, its own cluster is meant whatever they say. */
static bool finds_cluster(const char *entry)
{
    if (text_starts_with(entry, "SLURM_CLUSTERS="))
        return !getenv("SLURMD_NODENAME");
    return text_starts_with(entry, "SLURM_CONF") || text_starts_with(entry, "SLURM_JWT=") ||
           text_starts_with(entry, "SLURM_SACK_");
}

static bool would_interfere(const char *entry)
{
    static const char *const prefixes[] = {"SLURM_",    "SQUEUE_",  "SINFO_",
                                           "SCONTROL_", "SCANCEL_", "SBATCH_",
                                           "SRUN_",     "_SLURM_",  (OPTIONS_VARIABLE "=")};

    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(entry, prefixes[i]))
            return !finds_cluster(entry);
    return false;
}

int slurm_run(struct buf *output, const char *const *command, int milliseconds)
{
    static char time_format[] = "SLURM_TIME_FORMAT=%s";
    char **env =
        env_in_front(environ, &(struct buf){.data = time_format, .len = sizeof time_format});
    size_t kept = 1;

    if (!env)
        return PROCESS_TIMED_OUT;
    for (size_t i = 1; env[i]; i++)
        if (!would_interfere(env[i]))
            env[kept++] = env[i];
    env[kept] = NULL;
    int code = subprocess_run(output, OUTPUT_MAX, command, env, milliseconds);
    free(env);
    return code;
}
