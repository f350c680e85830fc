/* A task's facts from the SLURM_ variables, which the plugin and the command both read. */
#ifndef IDR_JOB_SLURM_ENV_H
#define IDR_JOB_SLURM_ENV_H

#include "plan/facts.h"

/* Slurm's special steps (batch, extern, interactive) have ids above this. */
#define STEP_ID_MAX 0xfffffff0U

/* Reads rank, world size, node name, ids and CPUs. facts->local_world_size must be known. */
int slurm_env_read(struct facts *facts, char *const *env, struct error *err);

/* How many CPUs this process may run on. */
uint32_t slurm_env_own_cpus(void);

#endif
