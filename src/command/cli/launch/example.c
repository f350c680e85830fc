/* A step that the user describes, for `explain`. Its tasks are in block order. */
#include "cli/launch/launchers.h"
#include "host/guess.h"
#include "util/text.h"

#define EXAMPLE_GPUS_MAX 1024U

static int read_number(const char *option, const char *text, uint32_t low, uint32_t high,
                       uint32_t *value, struct error *err)
{
    if (!text || text_to_u32(text, low, high, value))
        return 0;
    return error_set(err, "'%s %.64s' is not valid; give a number from %u to %u", option, text, low,
                     high);
}

int launch_example(struct launch *launch, const struct example_step *step, struct error *err)
{
    struct facts *facts = &launch->facts;
    struct world *world = &facts->world;
    struct hostlist *nodes = &launch->local.nodes;
    uint32_t gpus = 0;

    launch->source = "a pretend step; a real one gets a numeric address and reserved ports";
    if (hosts_expand(nodes, step->nodes ? step->nodes : launch->host.name, err) < 0)
        return -1;
    uint32_t most = TASKS_MAX / nodes->count;
    if (read_number("--tasks-per-node", step->tasks_per_node, 1,
                    most < LOCAL_TASKS_MAX ? most : LOCAL_TASKS_MAX, &facts->local_world_size,
                    err) < 0 ||
        read_number("--gpus-per-node", step->gpus_per_node, 0, EXAMPLE_GPUS_MAX, &gpus, err) < 0)
        return -1;
    facts->world_size = nodes->count * facts->local_world_size;
    if (read_number("--rank", step->rank, 0, facts->world_size - 1, &facts->rank, err) < 0)
        return -1;

    const struct checkin place = {.first_rank = facts->rank,
                                  .list_index = facts->rank / facts->local_world_size};
    facts->local_rank = facts->rank % facts->local_world_size;
    facts->cpus = 1;
    facts->gpus = gpus_numbered(gpus);
    if (gpus)
        facts->gpu_position = facts->local_rank % gpus;
    else
        facts->gpu_position = 0;
    TEXT_COPY(launch->host.name, hosts_name(nodes, place.list_index));
    hosts_join(&launch->nodelist, nodes, NULL, nodes->count);
    facts->nodelist = launch->nodelist.data;
    if (guess_world(world, &place, nodes, &launch->settings, facts, err) < 0)
        return -1;
    /* A real node puts its own name for the network in place of a pattern. */
    if (!interfaces_allow_auto(launch->settings.interface)) {
        TEXT_COPY(world->interface, launch->settings.interface);
        TEXT_COPY(world->gloo_interface, world->interface);
        TEXT_COPY(world->nccl_interface, world->interface);
    }
    return buf_check(&launch->nodelist, err);
}
