#include "roster/roster.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "job/fold.h"
#include "job/hostlist.h"
#include "net/address.h"
#include "util/log.h"
#include "util/text.h"

static bool is_present(const struct roster *roster, uint32_t list_index)
{
    return roster->present && roster->present[list_index / 8] & 1U << list_index % 8;
}

static int check(const struct roster *roster, const struct checkin *in, struct error *err)
{
    if (in->world_size > TASKS_MAX || in->list_index >= NODES_MAX)
        return error_set(err,
                         "%.64s reports a step past the limit of %u nodes and %u tasks; use a "
                         "smaller one",
                         in->node, NODES_MAX, TASKS_MAX);
    if (is_present(roster, in->list_index))
        return error_set(err, "%.64s checked in twice; give each component nodes of its own",
                         in->node);
    if ((roster->count && in->world_size != roster->world_size) || !in->tasks ||
        in->first_rank >= in->world_size || in->tasks > in->world_size - roster->tasks)
        return error_set(err,
                         "%.64s reports %u of %u tasks, which does not add up; leave the SLURM_ "
                         "variables as Slurm sets them",
                         in->node, in->tasks, in->world_size);
    return 0;
}

static void keep_first(char *to, size_t size, const char *from)
{
    if (!*to)
        text_copy(to, size, from);
}

static void remember(struct roster *roster, const struct checkin *in)
{
    roster->present[in->list_index / 8] |= (uint8_t)(1U << in->list_index % 8);
    roster->tasks += in->tasks;
    roster->gpus += in->gpus;
    roster->world_size = in->world_size;
    roster->wants_order |= in->wants_order != 0;
    if (in->first_rank == 0)
        roster->master = *in;
    keep_first(roster->srun_addr, sizeof roster->srun_addr, in->srun_addr);
    for (const struct notice *at = in->notices; at < in->notices + in->notice_count; at++)
        if (at->kind < NOTICE_KINDS && !roster->notices[at->kind][0])
            notice_word(roster->notices[at->kind], at, in->node);
}

int roster_add(struct roster *roster, const struct checkin *checkin, void *owner, struct error *err)
{
    struct member member = {
        checkin->first_rank, checkin->list_index, checkin->tasks, NULL, NULL, owner};

    if (check(roster, checkin, err) < 0)
        return -1;
    if (!roster->present)
        roster->present = calloc(NODES_MAX / 8 + 1, 1);
    struct member *members = array_grow(roster->members, roster->count, sizeof *members);
    if (members)
        roster->members = members;
    if (!roster->present || !members ||
        asprintf(&member.name, "%s%c%s", checkin->node, '\0',
                 log_is_on(LOG_VERBOSE) ? checkin->detail : "") < 0)
        return error_set(err, "out of memory");
    if (checkin->offer.probe_port && (member.offer = malloc(sizeof *member.offer)))
        *member.offer = checkin->offer;
    members[roster->count++] = member;
    remember(roster, checkin);
    return 0;
}

bool roster_complete(const struct roster *roster)
{
    return roster->count && roster->tasks == roster->world_size;
}

void roster_free(struct roster *roster)
{
    for (uint32_t i = 0; i < roster->count; i++) {
        free(roster->members[i].name);
        free(roster->members[i].offer);
    }
    free(roster->members);
    free(roster->present);
    memset(roster, 0, sizeof *roster);
}

static int by_first_rank(const void *a, const void *b)
{
    uint32_t left = ((const struct member *)a)->first_rank;
    uint32_t right = ((const struct member *)b)->first_rank;

    return (left > right) - (left < right);
}

int roster_check_master(const char *node, const char *addr, struct error *err)
{
    if (*addr && !address_means_self(addr))
        return 0;
    return error_set(err,
                     "the master %.64s has only the loopback address '%.64s' to offer the other "
                     "nodes; give another with addr= or interface=",
                     node, *addr ? addr : "localhost");
}

int roster_order(struct roster *roster, struct world *world, struct error *err)
{
    const struct checkin *master = &roster->master;
    /* A master that reaches srun over loopback is srun's host, which the others did reach. */
    const char *addr = master->addr[0] ? master->addr : roster->srun_addr;

    if (!master->tasks)
        return error_set(err, "no node reports rank 0; leave SLURM_PROCID as Slurm sets it");
    if (roster->count > 1 && roster_check_master(master->node, addr, err) < 0)
        return -1;
    qsort(roster->members, roster->count, sizeof *roster->members, by_first_rank);
    *world = (struct world){
        .num_nodes = roster->count, .master_port = master->port, .port_count = master->port_count};
    TEXT_COPY(world->master_addr, addr);
    return 0;
}

void roster_name_missing(struct buf *out, const struct roster *roster, const char *list)
{
    struct hostlist nodes;
    struct error unused;
    size_t count = 0;
    const char **missing =
        hosts_expand(&nodes, list, &unused) == 0 ? calloc(nodes.count, sizeof *missing) : NULL;

    for (uint32_t i = 0; missing && i < nodes.count; i++)
        if (!is_present(roster, i))
            missing[count++] = hosts_name(&nodes, i);
    fold_names(out, missing, count, FOLD_BYTES);
    if (!count)
        buf_printf(out, "the nodes of %u tasks", roster->world_size - roster->tasks);
    free(missing);
    hosts_free(&nodes);
}

void roster_add_nodes(struct node_set *set, const struct roster *roster)
{
    struct buf names = {0};

    for (uint32_t i = 0; i < roster->count; i++)
        buf_printf(&names, "%s%s", i ? "," : "", roster->members[i].name);
    node_set_add_list(set, buf_text(&names));
    buf_free(&names);
}
