/* The facts of the calling process, under whichever launcher it has. */
#ifndef IDR_CLI_LAUNCH_LAUNCH_H
#define IDR_CLI_LAUNCH_LAUNCH_H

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
void launch_free(struct launch *launch);

/* Outside Slurm no variable need name the GPUs. This also takes them in turn by local rank. */
void launch_read_own_gpus(struct facts *facts);

#endif
