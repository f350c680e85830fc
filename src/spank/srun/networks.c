#include "srun/networks.h"

#include <arpa/inet.h>
#include <string.h>

#include "net/address.h"
#include "util/subnet.h"
#include "util/text.h"

#define SETTING_BYTES 100

/*
 * Two nodes are on one network if the interface's name or its subnet is the same, since names
 * differ between kinds of node, and subnets between racks.
 */
static const struct interface *counterpart(const struct offer *offer,
                                           const struct interface *wanted)
{
    const struct interface *namesake = NULL;
    struct subnet subnet;
    bool has_subnet = subnet_of(&subnet, wanted->addr, wanted->prefix);

    for (uint32_t i = 0; i < offer->network_count; i++) {
        const struct interface *item = &offer->networks[i];
        if (strcmp(item->name, wanted->name) == 0 && address_same_family(item->addr, wanted->addr))
            namesake = item;
    }
    if (!has_subnet || (namesake && subnet_has(&subnet, namesake->addr)))
        return namesake;
    for (uint32_t i = 0; i < offer->network_count; i++)
        if (subnet_has(&subnet, offer->networks[i].addr))
            return &offer->networks[i];
    return namesake;
}

const char *network_address(const struct network *network, const struct roster *roster,
                            uint32_t node)
{
    const struct offer *offer = roster->members[node].offer;

    if (!network->on_master)
        return offer->node_addr[0] ? offer->node_addr : roster->srun_addr;
    const struct interface *item = counterpart(offer, network->on_master);
    if (item)
        return item->addr;
    return "";
}

uint32_t network_nccl_target(const struct roster *roster, uint32_t node)
{
    if (!roster->members[node].offer->nccl.addr[0])
        return NO_NODE;
    for (uint32_t next = (node + 1) % roster->count; next != node;
         next = (next + 1) % roster->count)
        if (roster->members[next].offer->nccl.addr[0])
            return next;
    return NO_NODE;
}

/* Whether every node has it, and choosing it in place of `first` would change something. */
static bool is_worth_trying(const struct network *network, const struct network *first,
                            const struct roster *roster, bool nccl_must_move)
{
    bool differs = nccl_must_move || strcmp(network->master_addr, first->master_addr) != 0;

    for (uint32_t i = 0; i < roster->count; i++) {
        const char *addr = network_address(network, roster, i);
        if (!*addr)
            return false;
        differs |= strcmp(addr, network_address(first, roster, i)) != 0;
    }
    return differs;
}

/* A lower number is tried first. */
static int preference(const struct interface *item, const char *master_addr)
{
    if (strcmp(item->addr, master_addr) == 0)
        return 0;
    if (text_starts_with(item->name, "ib") || text_starts_with(item->name, "hsn"))
        return 1;
    if (text_starts_with(item->name, "docker") || text_starts_with(item->name, "virbr"))
        return 3;
    return 2;
}

struct network network_default(const struct roster *roster)
{
    return (struct network){NULL, roster->master.addr[0] ? roster->members[0].offer->master_addr
                                                         : roster->srun_addr};
}

uint32_t networks_find(struct network *networks, const struct roster *roster, bool nccl_must_move)
{
    const struct offer *master = roster->members[0].offer;
    const char *master_addr = network_default(roster).master_addr;
    bool master_stays = master->pins & PIN_MASTER;
    bool nodes_stay = false;
    uint32_t count = 1;

    networks[0] = network_default(roster);
    for (uint32_t i = 0; i < roster->count; i++)
        nodes_stay |= (roster->members[i].offer->pins & PIN_NODES) != 0;
    if (nodes_stay) {
        networks[1] = networks[0];
        if (!master_stays)
            networks[1].master_addr = network_address(networks, roster, 0);
        if (is_worth_trying(&networks[1], networks, roster, nccl_must_move))
            return 2;
        return 1;
    }
    for (int wanted = 0; wanted <= 3; wanted++) {
        for (uint32_t i = 0; i < master->network_count && count < NETWORKS_MAX; i++) {
            const struct interface *item = &master->networks[i];
            networks[count] = (struct network){item, master_stays ? master_addr : item->addr};
            count += preference(item, master_addr) == wanted &&
                     is_worth_trying(&networks[count], networks, roster, nccl_must_move);
        }
    }
    return count;
}

static const struct interface *holder(const struct network *network, const struct roster *roster,
                                      uint32_t node)
{
    const struct offer *offer = roster->members[node].offer;
    const struct interfaces all = {(struct interface *)offer->networks, offer->network_count};

    return interfaces_with_address(&all, network_address(network, roster, node));
}

void network_write_setting(struct buf *out, const struct network *network,
                           const struct roster *roster)
{
    const struct interface *first = holder(network, roster, 0);
    struct subnet subnet;
    struct buf names = {0};
    bool one_subnet = first && subnet_of(&subnet, first->addr, first->prefix);
    char base[IP_SIZE] = "";

    for (uint32_t i = 0; i < roster->count; i++) {
        const struct interface *item = holder(network, roster, i);
        one_subnet = one_subnet && item && subnet_has(&subnet, item->addr);
        if (item && names.len < SETTING_BYTES && !text_is_one_of(item->name, buf_text(&names)))
            buf_printf(&names, "%s%s", names.len ? " " : "", item->name);
    }
    if (one_subnet && strchr(buf_text(&names), ' ')) {
        inet_ntop(subnet.family, subnet.bytes, base, sizeof base);
        buf_printf(out, "%s/%u", base, subnet.prefix);
    } else {
        for (char *blank = names.data; blank && (blank = strchr(blank, ' '));)
            *blank = '+';
        buf_puts(out, buf_text(&names));
    }
    buf_free(&names);
}
