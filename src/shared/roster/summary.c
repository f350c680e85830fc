/* What a start-up prints: the summary of `verbose`, and the notices. */
#include <stdio.h>
#include <string.h>

#include "roster/roster.h"
#include "util/log.h"
#include "util/text.h"

#define SUMMARY_LINES 16

static void report_replaced(const struct checkin *master, const struct world *world)
{
    uint32_t port;
    bool addr_differs =
        master->users_addr[0] && strcmp(master->users_addr, world->master_addr) != 0;
    bool port_differs =
        master->users_port[0] &&
        !text_to_u32(master->users_port, world->master_port, world->master_port, &port);
    struct buf replaced = {0};

    if (addr_differs)
        buf_printf(&replaced, "MASTER_ADDR=%.64s", master->users_addr);
    if (addr_differs && port_differs)
        buf_puts(&replaced, " and ");
    if (port_differs)
        buf_printf(&replaced, "MASTER_PORT=%s", master->users_port);
    if (replaced.len)
        log_line(LOG_NOTICE, "replaced your %s; to choose them use addr= and port=", replaced.data);
    buf_free(&replaced);
}

static void report_summary(const struct roster *roster, const struct world *world)
{
    char ports[32];

    if (world->port_count > 1)
        snprintf(ports, sizeof ports, "ports %u-%u", world->master_port,
                 world->master_port + world->port_count - 1);
    else
        snprintf(ports, sizeof ports, "port %u", world->master_port);
    log_line(LOG_VERBOSE, "%u task%s on %u node%s, master %s (%s), %s", roster->world_size,
             text_plural(roster->world_size), world->num_nodes, text_plural(world->num_nodes),
             roster->master.node, world->master_addr, ports);
    for (uint32_t i = 0; i < roster->count; i++) {
        if (i == SUMMARY_LINES - 2 && roster->count > SUMMARY_LINES) {
            log_line(LOG_VERBOSE, "  ... %u more nodes", roster->count - 1 - i);
            i = roster->count - 1;
        }
        const char *name = roster->members[i].name;
        log_line(LOG_VERBOSE, "  %s: %s", name, name + strlen(name) + 1);
    }
}

void roster_report(const struct roster *roster, const struct world *world)
{
    report_summary(roster, world);
    report_replaced(&roster->master, world);
    for (int kind = 0; kind < NOTICE_KINDS; kind++)
        if (roster->notices[kind][0])
            log_line(LOG_NOTICE, "%s", roster->notices[kind]);
}
