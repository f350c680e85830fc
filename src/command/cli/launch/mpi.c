/* Under mpirun: the ranks are MPI's. MPI names no master, so we guess one, and rank 0 checks it. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/launch/ancestors.h"
#include "cli/launch/launchers.h"
#include "host/guess.h"
#include "util/env.h"
#include "util/text.h"

enum { RANK, SIZE, LOCAL_RANK, LOCAL_SIZE, NUMBERS };

/* Open MPI's, and Hydra's, which MPICH, MVAPICH and Intel MPI use. */
static const char *const dialects[][NUMBERS] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
     "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
};

static const char *const *find_dialect(void)
{
    for (size_t i = 0; i < COUNT_OF(dialects); i++)
        if (getenv(dialects[i][RANK]) && getenv(dialects[i][LOCAL_SIZE]))
            return dialects[i];
    return NULL;
}

bool launch_is_mpi(void)
{
    return find_dialect() && ancestors_find_mpi();
}

static int read_ranks(struct facts *facts, struct error *err)
{
    const char *const *names = find_dialect();

    if (!names || env_get_u32(environ, names[SIZE], 1, TASKS_MAX, &facts->world_size, err) < 0 ||
        env_get_u32(environ, names[RANK], 0, facts->world_size - 1, &facts->rank, err) < 0 ||
        env_get_u32(environ, names[LOCAL_SIZE], 1, facts->world_size, &facts->local_world_size,
                    err) < 0)
        return -1;
    return env_get_u32(environ, names[LOCAL_RANK], 0, facts->local_world_size - 1,
                       &facts->local_rank, err);
}

/* Under Slurm, mpirun puts rank 0 on the job's first node unless it is told otherwise. */
static int guess_master(struct launch *launch, struct error *err)
{
    const char *list = getenv("SLURM_JOB_NODELIST");
    struct facts *facts = &launch->facts;
    struct hostlist *nodes = &launch->local.nodes;
    struct resolved resolved;

    if (!list)
        return error_set(
            err, "mpirun spans several nodes outside a Slurm job; name rank 0's with addr=");
    if (hosts_expand(nodes, list, err) < 0)
        return -1;
    const char *first = hosts_name(nodes, 0);
    TEXT_COPY(facts->world.master_addr, first);
    if (facts->rank != 0 || strcmp(first, launch->host.name) == 0)
        return 0;
    resolve(&resolved, first);
    if (host_own_address(&launch->host, &resolved))
        return 0;
    return error_set(err,
                     "under mpirun the job's first node, %.64s, is taken as the master, but rank 0 "
                     "runs on %.64s; use addr=%.64s",
                     first, launch->host.name, launch->host.name);
}

static int guess_ports(struct launch *launch, bool only_node, struct error *err)
{
    struct facts *facts = &launch->facts;
    /*
     * On one node the ranks share their daemon. On several, only the job's id is the same in all.
     */
    uint32_t salt = only_node ? (uint32_t)ancestors_find_mpi() : UINT16_MAX;

    guess_avoid_known_ports(&launch->settings, facts->job_id, salt);
    facts->world.master_port = guess_port(&launch->settings, facts->job_id, salt);
    if (launch->settings.port)
        facts->world.port_count = 1;
    else
        facts->world.port_count = PORT_BLOCK;
    if (facts->rank != 0)
        return 0;
    return ports_claim_guess(&launch->local.ports, &launch->settings, facts->world.master_port,
                             err);
}

int launch_guess_mpi(struct launch *launch, struct error *err)
{
    const struct settings *settings = &launch->settings;
    struct facts *facts = &launch->facts;

    launch->source = "MPI's ranks, with a guessed master";
    if (read_ranks(facts, err) < 0)
        return -1;
    bool only_node = facts->local_world_size == facts->world_size;
    text_to_u32(getenv("SLURM_JOB_ID"), 1, UINT32_MAX, &facts->job_id);
    launch_read_own_gpus(facts);
    if (interfaces_allow_auto(settings->interface) && host_needs_look_up(environ, false, only_node))
        host_look_up(&launch->host);
    if (host_inspect(&launch->host, settings, err) < 0 || guess_ports(launch, only_node, err) < 0)
        return -1;
    /* MPI does not tell how the other ranks are spread, so with several nodes these stay unset. */
    facts->world.num_nodes = only_node;
    if (only_node)
        facts->nodelist = facts->hostname;
    else
        facts->nodelist = NULL;
    TEXT_COPY(facts->world.master_addr, settings->addr[0] ? settings->addr : "127.0.0.1");
    if (!only_node && !settings->addr[0] && guess_master(launch, err) < 0)
        return -1;
    host_fill_world(&launch->host, facts, "", "", &facts->world);
    return 0;
}
