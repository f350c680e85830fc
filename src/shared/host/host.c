#include "host/host.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "net/address.h"
#include "net/nccl.h"
#include "plan/marker.h"
#include "util/text.h"

#define GLOO_VARIABLE "GLOO_SOCKET_IFNAME"
#define NCCL_VARIABLE "NCCL_SOCKET_IFNAME"

void host_init(struct host *host, const char *srun_addr)
{
    *host = (struct host){.own_addr = ""};
    gethostname(host->name, sizeof host->name - 1);
    TEXT_COPY(host->srun_addr, address_plain(srun_addr));
}

void host_free(struct host *host)
{
    interfaces_free(&host->interfaces);
    host->named = NULL;
}

static const char *exported(char *const *env, const char *name)
{
    const char *value = marker_users_value(env, name);

    if (value && *value)
        return value;
    return NULL;
}

bool host_needs_look_up(char *const *env, bool may_be_master, bool only_node)
{
    return may_be_master || (!only_node && !exported(env, GLOO_VARIABLE));
}

void host_look_up(struct host *host)
{
    resolve(&host->resolved, host->name);
}

const char *host_own_address(const struct host *host, const struct resolved *resolved)
{
    const char *best = NULL;

    for (uint32_t i = 0; i < resolved->count; i++) {
        const char *ip = resolved->addresses[i];
        if (address_is_public(ip) && interfaces_with_address(&host->interfaces, ip) &&
            (!best || (!address_same_family(best, host->srun_addr) &&
                       address_same_family(ip, host->srun_addr))))
            best = ip;
    }
    return best;
}

static const char *gloo_default(const struct host *host)
{
    for (uint32_t i = 0; i < host->resolved.count; i++) {
        const char *ip = host->resolved.addresses[i];
        if (!address_is_public(ip) || interfaces_with_address(&host->interfaces, ip))
            return ip;
    }
    return "";
}

int host_inspect(struct host *host, const struct settings *settings, struct error *err)
{
    struct buf names = {0};

    interfaces_list(&host->interfaces);
    const char *own = host_own_address(host, &host->resolved);
    host->own_addr = text_or_empty(own);
    host->suits_gloo = address_is_public(gloo_default(host));
    if (!host->suits_gloo && address_is_public(host->srun_addr))
        address_toward(host->toward_srun, host->srun_addr);
    host->named = interfaces_match(&host->interfaces, settings->interface, host->srun_addr);
    if (host->named || interfaces_allow_auto(settings->interface))
        return 0;
    interfaces_write_names(&names, &host->interfaces);
    error_format(err, "'interface=%s' is unknown, down or without an address; use one of: %s",
                 settings->interface, names.len ? names.data : "lo");
    buf_free(&names);
    return -1;
}

/* Gloo needs every name of its list, and we follow the first. */
static const struct interface *find_for_gloo(const struct host *host, const char *list)
{
    const struct interface *first = NULL;
    char copy[INTERFACE_SETTING_SIZE];

    TEXT_COPY(copy, list);
    for (char *rest = copy; rest && *rest;) {
        const struct interface *found = interfaces_named(&host->interfaces, strsep(&rest, ","));
        if (!found)
            return NULL;
        if (!first)
            first = found;
    }
    return first;
}

/* The interface that the user's own variables name, if any. */
static const struct interface *find_exported(const struct host *host, const struct facts *facts)
{
    const char *gloo = exported(facts->env, GLOO_VARIABLE);
    const char *nccl = exported(facts->env, NCCL_VARIABLE);
    const struct interface *for_gloo = gloo ? find_for_gloo(host, gloo) : NULL;
    struct nccl_settings settings = {0};

    /* Without a GPU NCCL does not run, and a list after "^" names no interface. */
    if (for_gloo || !facts->gpus.count || !nccl || !nccl_follows(nccl) || *nccl == '^')
        return for_gloo;
    TEXT_COPY(settings.ifname, nccl);
    return nccl_pick(&host->interfaces, &settings);
}

static const char *node_address(const struct host *host, const struct interface *users)
{
    if (users)
        return users->addr;
    if (host->named)
        return host->named->addr;
    if (host->suits_gloo)
        return gloo_default(host);
    return host->toward_srun;
}

/* Copies the address of ours that a name stands for. */
static bool stands_for_us(char *ip, const struct host *host, const char *name)
{
    struct resolved resolved = host->resolved;

    if (strcasecmp(name, host->name) != 0 || (!resolved.count && !resolved.timed_out))
        resolve(&resolved, name);
    const char *own = host_own_address(host, &resolved);
    text_copy(ip, IP_SIZE, text_or_empty(own));
    return own;
}

static void offer_master(const struct host *host, const struct settings *settings,
                         struct checkin *checkin)
{
    struct offer *offer = &checkin->offer;
    const char *users = checkin->users_addr;
    bool is_master = checkin->first_rank == 0;
    bool only_node = checkin->tasks == checkin->world_size;

    if (settings->addr[0]) {
        if (is_master && !only_node && settings->check != CHECK_OFF)
            stands_for_us(offer->master_addr, host, settings->addr);
        offer->pins |= PIN_MASTER;
        TEXT_COPY(checkin->addr, settings->addr);
        return;
    }
    if (host->named)
        TEXT_COPY(offer->master_addr, host->named->addr);
    else if (is_master && *users && stands_for_us(offer->master_addr, host, users))
        offer->pins |= PIN_EXPORTED_MASTER;
    else
        TEXT_COPY(offer->master_addr, *host->own_addr ? host->own_addr : host->toward_srun);
    /* The usual snippet's master is ours too, so nothing is replaced. */
    if (offer->pins & PIN_EXPORTED_MASTER ||
        (!host->named && (strcasecmp(users, host->name) == 0 || strcmp(users, checkin->node) == 0)))
        checkin->users_addr[0] = '\0';
    TEXT_COPY(checkin->addr,
              offer->master_addr[0] || !only_node ? offer->master_addr : "127.0.0.1");
}

static bool is_link_local(const char *ip)
{
    return text_starts_with(ip, "169.254.");
}

static void offer_networks(const struct host *host, struct offer *offer)
{
    const struct interfaces *all = &host->interfaces;

    for (size_t i = 0; i < all->count && offer->network_count < OFFER_NETWORKS_MAX; i++) {
        const struct interface *item = &all->items[i];
        if (item->has_carrier && address_is_public(item->addr) && !is_link_local(item->addr) &&
            interfaces_named(all, item->name) == item)
            offer->networks[offer->network_count++] = *item;
    }
}

/* NCCL reads a name as a prefix, so eth1 needs an equals sign beside eth10. */
static void write_for_nccl(char *value, size_t size, const char *name)
{
    snprintf(value, size, "%s%s", interfaces_is_prefix(name) ? "=" : "", name);
}

static void read_nccl_variable(char *value, const struct facts *facts, const struct rules *rules,
                               const char *name)
{
    const char *found = rules_fixed_value(rules, name, exported(facts->env, name));

    text_copy(value, NCCL_SETTING_SIZE, text_or_empty(found));
}

static void offer_nccl(const struct host *host, const struct facts *facts,
                       const struct rules *rules, struct checkin *checkin)
{
    struct nccl_settings settings;
    struct interfaces all;

    read_nccl_variable(settings.ifname, facts, rules, NCCL_VARIABLE);
    read_nccl_variable(settings.family, facts, rules, "NCCL_SOCKET_FAMILY");
    read_nccl_variable(settings.comm_id, facts, rules, "NCCL_COMM_ID");
    if (settings.ifname[0])
        checkin->offer.pins |= PIN_NCCL;
    /* The variable that interface= sets comes before a profile's default, and before any file. */
    if (host->named && !exported(facts->env, NCCL_VARIABLE) && !rules_assign(rules, NCCL_VARIABLE))
        write_for_nccl(settings.ifname, sizeof settings.ifname, host->named->name);
    nccl_read_files(&settings, facts->env);
    /* No variable that we could set would move NCCL away from that address's network. */
    if (settings.comm_id[0])
        checkin->offer.pins |= PIN_NCCL;

    interfaces_list_with_link_local(&all);
    const struct interface *picked = nccl_pick(&all, &settings);
    if (!picked && settings.ifname[0] && !settings.comm_id[0])
        checkin_notice(checkin, NOTICE_NO_NCCL_INTERFACE, 0, 0, settings.ifname);
    /* A probe cannot reach an IPv6 link-local address, which has no meaning without its scope. */
    if (picked && interfaces_with_address(&host->interfaces, picked->addr))
        checkin->offer.nccl = *picked;
    interfaces_free(&all);
}

void host_offer(const struct host *host, const struct settings *settings, const struct facts *facts,
                const struct rules *rules, struct checkin *checkin)
{
    const char *gloo = exported(facts->env, GLOO_VARIABLE);
    const struct interface *users = find_exported(host, facts);
    struct offer *offer = &checkin->offer;

    if (gloo && !find_for_gloo(host, gloo))
        checkin_notice(checkin, NOTICE_NO_GLOO_INTERFACE, 0, 0, gloo);
    if (facts->gpus.count && strcmp(facts->gpus.kind, "cuda") == 0)
        offer_nccl(host, facts, rules, checkin);
    TEXT_COPY(checkin->srun_addr, address_is_public(host->srun_addr) ? host->srun_addr : "");
    offer_master(host, settings, checkin);
    TEXT_COPY(offer->node_addr, node_address(host, users));
    /*
     * Gloo is told only a name. It takes the first address there, whichever one interface= matched.
     */
    if (host->named && !users)
        TEXT_COPY(offer->node_addr, interfaces_named(&host->interfaces, host->named->name)->addr);
    if (!interfaces_allow_auto(settings->interface))
        offer->pins |= PIN_MASTER | PIN_NODES | PIN_NCCL;
    if (users || gloo)
        offer->pins |= PIN_NODES;
    offer_networks(host, offer);
}

void host_fill_world(const struct host *host, const struct facts *facts, const char *chosen,
                     const char *public_srun_addr, struct world *world)
{
    const struct interfaces *all = &host->interfaces;
    const struct interface *users = find_exported(host, facts);
    const struct interface *network = *chosen ? interfaces_with_address(all, chosen) : host->named;
    const char *addr = *chosen ? chosen : node_address(host, users);

    if (world->num_nodes == 1 && !network) {
        TEXT_COPY(world->node_addr, interfaces_with_address(all, world->master_addr)
                                        ? world->master_addr
                                        : "127.0.0.1");
        return;
    }
    /* A node that reaches srun over loopback is srun's host. */
    const struct interface *holder = interfaces_with_address(all, *addr ? addr : public_srun_addr);
    if (!holder)
        holder = interfaces_first_public(all);
    TEXT_COPY(world->node_addr, holder ? holder->addr : "");
    if (network) {
        TEXT_COPY(world->interface, network->name);
        TEXT_COPY(world->gloo_interface, network->name);
        write_for_nccl(world->nccl_interface, sizeof world->nccl_interface, network->name);
    } else if (holder && !host->suits_gloo && !exported(facts->env, GLOO_VARIABLE)) {
        TEXT_COPY(world->gloo_interface, holder->name);
    }
}
