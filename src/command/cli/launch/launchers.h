/* The ways to complete a launch's facts: one for each kind of launcher, and a described step. */
#ifndef IDR_CLI_LAUNCH_LAUNCHERS_H
#define IDR_CLI_LAUNCH_LAUNCHERS_H

#include "cli/launch/launch.h"

/* The texts of --nodes and its companions; NULL for a default. */
struct example_step {
    const char *nodes;
    const char *tasks_per_node;
    const char *gpus_per_node;
    const char *rank;
};

int launch_example(struct launch *launch, const struct example_step *step, struct error *err);

/* `port_count` is what an enclosing plan reserved. */
int launch_keep_torchrun(struct launch *launch, uint32_t port_count, struct error *err);
int launch_keep_flag(struct launch *launch, uint32_t port_count, struct error *err);
int launch_guess_srun(struct launch *launch, struct error *err);
int launch_world_of_one(struct launch *launch, struct error *err);
bool launch_is_mpi(void);
int launch_guess_mpi(struct launch *launch, struct error *err);

#endif
