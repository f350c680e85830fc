/* The facts of the calling process, under whichever launcher it has. */
#ifndef IDR_CLI_LAUNCH_H
#define IDR_CLI_LAUNCH_H

#include "config/layers.h"
#include "host/local.h"
#include "plan/plan.h"

/* Start from {0}. */
struct launch {
    const char *source; /* one line on where the facts come from */
    enum plan_scope scope;
    struct settings settings;
    struct rules rules;
    struct program program; /* that `run` becomes */
    struct facts facts;
    struct host host;
    struct local_node local;
    struct buf nodelist;
    struct buf settings_text;
};

/* Reads the profiles of launch->settings. launch_find() or launch_example() follows. */
int launch_begin(struct launch *launch, struct error *err);

/* With `fresh`, an enclosing `idr-torch run` off a cluster does not count as a launcher. */
int launch_find(struct launch *launch, bool fresh, struct error *err);
void launch_free(struct launch *launch);

/* The texts of --nodes and its companions; NULL for a default. */
struct example_step {
    const char *nodes;
    const char *tasks_per_node;
    const char *gpus_per_node;
    const char *rank;
};

int launch_example(struct launch *launch, const struct example_step *step, struct error *err);

/* One file for each kind of launcher. `port_count` is what an enclosing plan reserved. */
int launch_keep_torchrun(struct launch *launch, uint32_t port_count, struct error *err);
int launch_keep_flag(struct launch *launch, uint32_t port_count, struct error *err);
int launch_guess_srun(struct launch *launch, struct error *err);
int launch_world_of_one(struct launch *launch, struct error *err);
bool launch_is_mpi(void);
int launch_guess_mpi(struct launch *launch, struct error *err);

/* Outside Slurm no variable need name the GPUs. This also takes them in turn by local rank. */
void launch_read_own_gpus(struct facts *facts);

#endif
