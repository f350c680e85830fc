#include "cli/launch.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/ancestors.h"
#include "config/profile.h"
#include "config/profile_dirs.h"
#include "job/slurm_env.h"
#include "plan/marker.h"
#include "util/env.h"
#include "util/log.h"
#include "util/text.h"

void launch_read_own_gpus(struct facts *facts)
{
    const struct gpus all = gpus_numbered(gpus_count_devices());

    facts->gpus = gpus_read(environ, &all);
    facts->gpu_position = facts->gpus.count ? facts->local_rank % facts->gpus.count : 0;
}

int launch_begin(struct launch *launch, struct error *err)
{
    const struct settings *settings = &launch->settings;
    struct profile_dirs dirs;
    struct buf warnings = {0};

    log_set_levels(settings->quiet, settings->verbose);
    host_init(&launch->host, env_get_or(environ, "SLURM_SRUN_COMM_HOST", ""));
    layers_explain(&launch->settings_text, settings);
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

int launch_find(struct launch *launch, bool fresh, struct error *err)
{
    struct facts *facts = &launch->facts;
    bool in_step = !ancestors_have_batch_script() &&
                   text_to_u32(getenv("SLURM_STEP_ID"), 0, STEP_ID_MAX, &facts->step_id) &&
                   (text_to_u32(getenv("SLURM_JOB_ID"), 1, UINT32_MAX, &facts->job_id) ||
                    getenv("SLURM_GTIDS"));
    uint32_t reserved = marker_ports_of(getenv(MARKER_VARIABLE), facts->job_id, facts->step_id);
    bool under_mpi = launch_is_mpi();

    if (in_step)
        facts->node_name = env_get_or(environ, "SLURMD_NODENAME", facts->node_name);
    if (getenv("TORCHELASTIC_RUN_ID"))
        return launch_keep_torchrun(launch, reserved ? reserved : 1, err);
    if (under_mpi)
        return launch_guess_mpi(launch, err);
    if (reserved && (in_step || !fresh))
        return launch_keep_flag(launch, reserved, err);
    return in_step ? launch_guess_srun(launch, err) : launch_world_of_one(launch, err);
}

void launch_free(struct launch *launch)
{
    local_free(&launch->local);
    host_free(&launch->host);
    rules_free(&launch->rules);
    buf_free(&launch->nodelist);
    buf_free(&launch->settings_text);
}
