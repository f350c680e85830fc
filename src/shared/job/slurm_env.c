#include "job/slurm_env.h"

#include <sched.h>
#include <unistd.h>

#include "util/env.h"
#include "util/text.h"

uint32_t slurm_env_own_cpus(void)
{
    cpu_set_t cpus;

    return (uint32_t)(sched_getaffinity(0, sizeof cpus, &cpus) == 0
                          ? CPU_COUNT(&cpus)
                          : sysconf(_SC_NPROCESSORS_ONLN));
}

/* -c where it is given and fits, or else an equal share of the step's CPUs on the node. */
static uint32_t task_cpus(char *const *env, uint32_t tasks)
{
    uint32_t on_node = 0;
    uint32_t cpus = 0;

    text_to_u32(env_get(env, "SLURM_CPUS_ON_NODE"), 1, UINT16_MAX, &on_node);
    text_to_u32(env_get(env, "SLURM_CPUS_PER_TASK"), 1, UINT16_MAX, &cpus);
    if (tasks && on_node && (!cpus || cpus > on_node / tasks))
        cpus = on_node / tasks;
    /* Slurm may also have bound the task to fewer. */
    if (env_get(env, "SLURM_CPU_BIND_LIST") && slurm_env_own_cpus() < cpus)
        cpus = slurm_env_own_cpus();
    if (cpus)
        return cpus;
    return 1;
}

int slurm_env_read(struct facts *facts, char *const *env, struct error *err)
{
    /* SPANK's own items count one heterogeneous component; these cover the whole step. */
    facts->node_name = env_get_or(env, "SLURMD_NODENAME", "");
    facts->cpus = task_cpus(env, facts->local_world_size);
    if (env_get_u32(env, "SLURM_STEP_NUM_TASKS", 1, TASKS_MAX, &facts->world_size, err) < 0 ||
        env_get_u32(env, "SLURM_PROCID", 0, facts->world_size - 1, &facts->rank, err) < 0)
        return -1;
    /* --no-allocate has no job. */
    facts->job_id = 0;
    if (env_get(env, "SLURM_JOB_ID") &&
        env_get_u32(env, "SLURM_JOB_ID", 0, UINT32_MAX, &facts->job_id, err) < 0)
        return -1;
    return env_get_u32(env, "SLURM_STEP_ID", 0, STEP_ID_MAX, &facts->step_id, err);
}
