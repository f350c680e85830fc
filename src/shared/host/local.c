#include "host/local.h"

#include "host/guess.h"
#include "net/address.h"
#include "roster/roster.h"

static int offer_ports(struct local_node *local, const struct settings *settings,
                       const struct facts *facts, enum port_agreement agreement, struct error *err)
{
    uint32_t port = guess_port(settings, facts->job_id, facts->step_id);

    if (facts->rank == 0 && (agreement == PORT_IS_SENT ? ports_claim : ports_claim_guess)(
                                &local->ports, settings, port, err) < 0)
        return -1;
    if (facts->rank == 0)
        local->checkin.port = local->ports.first;
    else
        local->checkin.port = port;
    if (settings->port)
        local->checkin.port_count = 1;
    else
        local->checkin.port_count = PORT_BLOCK;
    return 0;
}

int local_check_in(struct local_node *local, struct host *host, const struct layout *layout,
                   const struct settings *settings, const struct facts *facts,
                   enum port_agreement agreement, struct error *err)
{
    if (layout_check_in(&local->checkin, &local->nodes, layout, facts, err) < 0 ||
        host_inspect(host, settings, err) < 0)
        return -1;
    host_offer(host, settings, facts, layout->rules, &local->checkin);
    return offer_ports(local, settings, facts, agreement, err);
}

/* A name that gives loopback here may still be right elsewhere; a foreign address never is. */
int local_check_master_name(const struct host *host, const char *name, struct error *err)
{
    struct resolved resolved;

    resolve(&resolved, name);
    if (!resolved.count && !resolved.timed_out)
        return error_set(err,
                         "rendezvous=off takes the name '%.64s' as the master, and no resolver "
                         "knows it; use the rendezvous, or addr=",
                         name);
    if (resolved.count && address_is_public(resolved.addresses[0]) &&
        !host_own_address(host, &resolved))
        return error_set(err,
                         "rendezvous=off takes the name '%.64s' as the master, and it resolves to "
                         "%s, another host; use the rendezvous, or addr=",
                         name, resolved.addresses[0]);
    return 0;
}

static int guess(struct world *world, const struct local_node *local, const struct host *host,
                 const struct settings *settings, const struct facts *facts, struct error *err)
{
    if (guess_world(world, &local->checkin, &local->nodes, settings, facts, err) < 0)
        return -1;
    if (facts->rank != 0)
        return 0;
    if (settings->addr[0])
        return roster_check_master(local->checkin.node, settings->addr, err);
    return local_check_master_name(host, world->master_addr, err);
}

int local_world(struct world *world, const struct local_node *local, const struct host *host,
                const struct settings *settings, const struct facts *facts, struct error *err)
{
    struct roster roster = {0};
    int rc = roster_add(&roster, &local->checkin, NULL, err);

    if (rc == 0 && roster_complete(&roster))
        rc = roster_order(&roster, world, err);
    else if (rc == 0)
        rc = guess(world, local, host, settings, facts, err);
    if (rc == 0)
        host_fill_world(host, facts, "", "", world);
    if (rc == 0 && facts->rank == 0)
        roster_report(&roster, world);
    roster_free(&roster);
    return rc;
}

void local_free(struct local_node *local)
{
    ports_release(&local->ports);
    hosts_free(&local->nodes);
}
