#include "host/guess.h"

#include "net/ports.h"
#include "util/text.h"

uint32_t guess_port(const struct settings *settings, uint32_t job_id, uint32_t step_id)
{
    uint32_t blocks = (settings->port_high - settings->port_low + 1) / PORT_BLOCK;
    /* A prime stride scatters neighbouring jobs; the steps of one job take blocks in a row. */
    uint64_t block = ((uint64_t)job_id * 2654435761U + step_id) % blocks;

    if (settings->port)
        return settings->port;
    return settings->port_low + (uint32_t)block * PORT_BLOCK;
}

bool guess_avoid_known_ports(struct settings *settings, uint32_t job_id, uint32_t step_id)
{
    uint32_t blocks = (settings->port_high - settings->port_low + 1) / PORT_BLOCK;
    /* Far from the blocks of the job's next steps. */
    uint32_t other = guess_port(settings, job_id, step_id + blocks / 2);

    if (settings->port ||
        !ports_are_spoken_for(guess_port(settings, job_id, step_id), PORT_BLOCK) ||
        ports_are_spoken_for(other, PORT_BLOCK))
        return false;
    settings->port_low = other;
    settings->port_high = other + PORT_BLOCK - 1;
    settings->origins[SETTING_PORTS] = FROM_COMMAND;
    return true;
}

int guess_world(struct world *world, const struct checkin *checkin, const struct hostlist *nodes,
                const struct settings *settings, const struct facts *facts, struct error *err)
{
    *world = (struct world){.node_rank = checkin->list_index,
                            .num_nodes = nodes->count,
                            .master_port = guess_port(settings, facts->job_id, facts->step_id),
                            .port_count = settings->port ? 1 : PORT_BLOCK};
    TEXT_COPY(world->master_addr, settings->addr[0] ? settings->addr : hosts_name(nodes, 0));
    if (checkin->first_rank == 0 && checkin->list_index != 0 && !settings->addr[0])
        return error_set(err,
                         "rendezvous=off takes the first listed node, %.64s, as the master, but "
                         "rank 0 runs on %.64s; use the rendezvous, or addr=%.64s",
                         hosts_name(nodes, 0), checkin->node, checkin->node);
    return 0;
}
