#include "step/local.h"

#include "step/guess.h"
#include "util/text.h"

int alone_claim(struct ports *ports, const struct settings *settings, bool any_block,
                uint32_t job_id, uint32_t step_id, struct error *err)
{
    uint32_t port = guess_port(settings, job_id, step_id);

    return any_block ? ports_claim(ports, settings, port, err)
                     : ports_claim_guess(ports, settings, port, err);
}

/* A name that gives loopback here may still be right elsewhere; a foreign address never is. */
static int check_master_name(const char *name, struct error *err)
{
    char ip[IP_SIZE];

    if (!address_resolve(ip, name))
        return error_set(err,
                         "rendezvous=off takes the name '%.64s' as the master, and no resolver "
                         "knows it; use the rendezvous, or addr=",
                         name);
    if (address_is_public(ip) && !address_of_own_name(name, ip).addr[0])
        return error_set(err,
                         "rendezvous=off takes the name '%.64s' as the master, and it resolves to "
                         "%s, another host; use the rendezvous, or addr=",
                         name, ip);
    return 0;
}

static int guess(struct facts *facts, const struct checkin *checkin, const struct hostlist *nodes,
                 const struct settings *settings, struct error *err)
{
    if (guess_world(&facts->world, checkin, nodes, settings, facts, err) < 0)
        return -1;
    return facts->rank == 0 && !settings->addr[0] ? check_master_name(facts->world.master_addr, err)
                                                  : 0;
}

int alone_settle(struct facts *facts, const struct checkin *checkin, const struct hostlist *nodes,
                 const struct host *host, const struct settings *settings, say_function *say,
                 struct error *err)
{
    struct roster roster = {0};
    int rc = roster_add(&roster, checkin, NULL, err);

    if (rc == 0 && roster_complete(&roster))
        rc = roster_settle(&roster, &facts->world, err);
    else if (rc == 0)
        rc = guess(facts, checkin, nodes, settings, err);
    if (rc == 0)
        host_help_gloo(host, settings, "", &facts->world);
    if (rc == 0 && facts->rank == 0)
        roster_report(&roster, &facts->world, settings, say);
    roster_free(&roster);
    return rc;
}
