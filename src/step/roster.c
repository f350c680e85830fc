#include "step/roster.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util/text.h"

#define MISSING_SHOWN 8
#define SUMMARY_LINES 16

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
    roster->world_size = in->world_size;
    roster->wants_order |= in->wants_order != 0;
    if (in->first_rank == 0)
        roster->master = *in;
    keep_first(roster->srun_addr, sizeof roster->srun_addr, in->srun_addr);
    keep_first(roster->users_addr, sizeof roster->users_addr, in->users_addr);
    keep_first(roster->users_port, sizeof roster->users_port, in->users_port);
    for (int kind = 0; kind < NOTICE_KINDS; kind++)
        keep_first(roster->notices[kind], NOTICE_SIZE, in->notices[kind]);
}

int roster_add(struct roster *roster, const struct checkin *checkin, void *owner, struct error *err)
{
    struct member member = {checkin->first_rank, checkin->list_index, NULL, owner};

    if (check(roster, checkin, err) < 0)
        return -1;
    if (!roster->present)
        roster->present = calloc(NODES_MAX / 8 + 1, 1);
    struct member *members = array_grow(roster->members, roster->count, sizeof *members);
    if (members)
        roster->members = members;
    if (!roster->present || !members ||
        asprintf(&member.line, "%s: %s", checkin->node, checkin->detail) < 0)
        return error_set(err, "out of memory");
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
    for (uint32_t i = 0; i < roster->count; i++)
        free(roster->members[i].line);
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

static bool names_loopback(const char *addr)
{
    return (text_starts_with(addr, "127.") && text_made_of(addr, TEXT_DIGITS ".")) ||
           strcmp(addr, "::1") == 0 || strcasecmp(addr, "localhost") == 0;
}

int roster_settle(struct roster *roster, struct world *world, struct error *err)
{
    const struct checkin *master = &roster->master;
    /* A master that reaches srun over loopback is srun's host, which the others did reach. */
    const char *addr = master->addr[0] ? master->addr : roster->srun_addr;

    if (!master->tasks)
        return error_set(err, "no node reports rank 0; leave SLURM_PROCID as Slurm sets it");
    if (!*addr || (roster->count > 1 && names_loopback(addr)))
        return error_set(err,
                         "the master %.64s has only the loopback address '%.64s' to offer the "
                         "other nodes; give another with addr= or interface=",
                         master->node, *addr ? addr : "localhost");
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
    uint32_t missing = 0;

    if (hosts_expand(&nodes, list, &unused) == 0)
        for (uint32_t i = 0; i < nodes.count; i++)
            if (!is_present(roster, i) && missing++ < MISSING_SHOWN)
                buf_printf(out, "%s%.48s", missing > 1 ? ", " : "", hosts_name(&nodes, i));
    if (missing > MISSING_SHOWN)
        buf_printf(out, " and %u more", missing - MISSING_SHOWN);
    if (!missing)
        buf_printf(out, "the nodes of %u tasks", roster->world_size - roster->tasks);
    hosts_free(&nodes);
}

static void report_replaced(const struct roster *roster, const struct world *world,
                            say_function *say)
{
    struct error line;
    uint32_t port;
    bool addr_differs =
        roster->users_addr[0] && strcmp(roster->users_addr, world->master_addr) != 0;
    bool port_differs =
        roster->users_port[0] &&
        !text_to_u32(roster->users_port, world->master_port, world->master_port, &port);

    if (!addr_differs && !port_differs)
        return;
    error_format(&line, "replaced your %s%.64s%s%s%s; to choose them use addr= and port=",
                 addr_differs ? "MASTER_ADDR=" : "", addr_differs ? roster->users_addr : "",
                 addr_differs && port_differs ? " and " : "", port_differs ? "MASTER_PORT=" : "",
                 port_differs ? roster->users_port : "");
    say(line.text);
}

static void report_summary(const struct roster *roster, const struct world *world,
                           say_function *say)
{
    struct error line;
    char ports[32];

    if (world->port_count > 1)
        snprintf(ports, sizeof ports, "ports %u-%u", world->master_port,
                 world->master_port + world->port_count - 1);
    else
        snprintf(ports, sizeof ports, "port %u", world->master_port);
    error_format(&line, "%u task%s on %u node%s, master %s (%s), %s", roster->world_size,
                 roster->world_size > 1 ? "s" : "", world->num_nodes,
                 world->num_nodes > 1 ? "s" : "", roster->master.node, world->master_addr, ports);
    say(line.text);
    for (uint32_t i = 0; i < roster->count; i++) {
        if (i == SUMMARY_LINES - 2 && roster->count > SUMMARY_LINES) {
            error_format(&line, "  ... %u more nodes", roster->count - 1 - i);
            say(line.text);
            i = roster->count - 1;
        }
        error_format(&line, "  %s", roster->members[i].line);
        say(line.text);
    }
}

void roster_report(const struct roster *roster, const struct world *world,
                   const struct settings *settings, say_function *say)
{
    if (settings->verbose)
        report_summary(roster, world, say);
    if (settings->quiet)
        return;
    report_replaced(roster, world, say);
    for (int kind = 0; kind < NOTICE_KINDS; kind++)
        if (roster->notices[kind][0])
            say(roster->notices[kind]);
}
