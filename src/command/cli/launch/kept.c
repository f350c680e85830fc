/* Under torchrun or the flag: their values stay, and we only read them. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/launch/launchers.h"
#include "net/address.h"
#include "plan/builtin.h"
#include "util/env.h"
#include "util/text.h"

static int read_world(struct launch *launch, uint32_t port_count, struct error *err)
{
    struct facts *facts = &launch->facts;
    struct world *world = &facts->world;
    const struct {
        const char *name;
        uint32_t low;
        uint32_t *value;
    } numbers[] = {
        {"RANK", 0, &facts->rank},
        {"WORLD_SIZE", 1, &facts->world_size},
        {"LOCAL_RANK", 0, &facts->local_rank},
        {"LOCAL_WORLD_SIZE", 1, &facts->local_world_size},
        {"GROUP_RANK", 0, &world->node_rank},
        {"GROUP_WORLD_SIZE", 1, &world->num_nodes},
        {"MASTER_PORT", 0, &world->master_port},
    };

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (env_get_u32(environ, numbers[i].name, numbers[i].low, TASKS_MAX, numbers[i].value,
                        err) < 0)
            return -1;
    world->port_count = port_count;
    TEXT_COPY(world->master_addr, env_get_or(environ, "MASTER_ADDR", ""));
    text_to_u32(getenv("IDR_TORCH_CPUS"), 1, UINT32_MAX, &facts->cpus);
    facts->nodelist =
        env_get_or(environ, NODELIST_VARIABLE, world->num_nodes == 1 ? facts->hostname : NULL);
    launch_read_own_gpus(facts);
    if (host_inspect(&launch->host, &launch->settings, err) < 0)
        return -1;
    if (launch->host.named)
        host_fill_world(&launch->host, facts, "", "", world);
    else
        address_toward(world->node_addr, world->master_addr);
    return 0;
}

int launch_keep_torchrun(struct launch *launch, uint32_t port_count, struct error *err)
{
    launch->source = "kept from torchrun";
    launch->scope = PLAN_ON_TOP;
    return read_world(launch, port_count, err);
}

int launch_keep_flag(struct launch *launch, uint32_t port_count, struct error *err)
{
    struct facts *facts = &launch->facts;
    struct gpus *gpus = &facts->gpus;
    const char *device = env_get_or(environ, "IDR_TORCH_DEVICE", "");
    const char *index = strchr(device, ':');

    launch->source = "kept from srun --idr-torch or idr-torch run";
    launch->scope = PLAN_PROFILES;
    if (read_world(launch, port_count, err) < 0)
        return -1;
    /* A profile may have changed LOCAL_RANK. */
    if (facts->job_id)
        text_to_u32(getenv("SLURM_LOCALID"), 0, LOCAL_TASKS_MAX, &facts->local_rank);
    TEXT_COPY(gpus->ids, env_get_or(environ, "IDR_TORCH_GPU_IDS", ""));
    gpus->count = text_count_fields(gpus->ids);
    if (text_starts_with(device, "xpu"))
        gpus->kind = "xpu";
    else
        gpus->kind = "cuda";
    facts->gpu_position = 0;
    if (index && gpus->unfiltered && gpus_find(gpus, index + 1) >= 0)
        facts->gpu_position = (uint32_t)gpus_find(gpus, index + 1);
    else if (index && gpus->count)
        text_to_u32(index + 1, 0, gpus->count - 1, &facts->gpu_position);
    return 0;
}
