#include "cli/launch/find.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/launch/ancestors.h"
#include "cli/launch/launchers.h"
#include "job/slurm_env.h"
#include "plan/marker.h"
#include "util/env.h"
#include "util/text.h"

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
    if (in_step)
        return launch_guess_srun(launch, err);
    return launch_world_of_one(launch, err);
}
