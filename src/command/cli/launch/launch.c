#include "cli/launch/launch.h"

#include <stdlib.h>
#include <unistd.h>

#include "config/profile.h"
#include "config/profile_dirs.h"
#include "job/slurm_env.h"
#include "util/env.h"
#include "util/log.h"

void launch_read_own_gpus(struct facts *facts)
{
    const struct gpus all = gpus_numbered(gpus_count_devices());

    facts->gpus = gpus_read(environ, &all);
    if (facts->gpus.count)
        facts->gpu_position = facts->local_rank % facts->gpus.count;
    else
        facts->gpu_position = 0;
}

int launch_begin(struct launch *launch, struct error *err)
{
    const struct settings *settings = &launch->settings;
    struct profile_dirs dirs;
    struct buf warnings = {0};

    log_set_levels(settings->quiet, settings->verbose);
    host_init(&launch->host, env_get_or(environ, "SLURM_SRUN_COMM_HOST", ""));
    layers_write_records(&launch->settings_text, settings);
    launch->facts = (struct facts){
        .world_size = 1,
        .local_world_size = 1,
        .cpus = slurm_env_own_cpus(),
        .gpus.kind = "cpu",
        .hostname = launch->host.name,
        .node_name = launch->host.name,
        .python_dir = PYTHON_DIR,
        .settings = buf_text(&launch->settings_text),
        .env = environ,
    };
    if (settings->off)
        return 0;
    profile_dirs_init(&dirs, environ);
    int rc = profile_dirs_load(&dirs, settings, &launch->rules, &warnings, err);
    if (rc == 0 && *env_get_or(environ, "SLURM_PROCID", "0") == '0')
        profile_log_warnings(&warnings);
    buf_free(&warnings);
    return rc;
}

void launch_free(struct launch *launch)
{
    local_free(&launch->local);
    host_free(&launch->host);
    rules_free(&launch->rules);
    buf_free(&launch->nodelist);
    buf_free(&launch->settings_text);
}
