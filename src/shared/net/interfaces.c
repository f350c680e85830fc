#include "net/interfaces.h"

#include <fnmatch.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "net/address.h"
#include "util/subnet.h"
#include "util/text.h"

#define NAMES_SHOWN_BYTES 120

static uint32_t prefix_of(const struct ifaddrs *entry)
{
    const union endpoint *mask = (const void *)entry->ifa_netmask;
    bool v4 = entry->ifa_addr->sa_family == AF_INET;
    uint32_t prefix = 0;

    for (size_t i = 0; mask && i < (v4 ? 4U : 16U); i++)
        prefix += (uint32_t)__builtin_popcount(v4 ? ((const uint8_t *)&mask->v4.sin_addr)[i]
                                                  : mask->v6.sin6_addr.s6_addr[i]);
    return prefix;
}

static void list_addresses(struct interfaces *all, bool with_link_local)
{
    struct ifaddrs *list = NULL;

    *all = (struct interfaces){0};
    if (getifaddrs(&list) < 0)
        return;
    for (const struct ifaddrs *entry = list; entry; entry = entry->ifa_next) {
        struct interface item = {.has_carrier = entry->ifa_flags & IFF_RUNNING};
        if (!(entry->ifa_flags & IFF_UP) || !address_write(item.addr, entry->ifa_addr) ||
            !(with_link_local || address_is_public(item.addr) || entry->ifa_flags & IFF_LOOPBACK))
            continue;
        struct interface *items = array_grow(all->items, all->count, sizeof *items);
        if (!items)
            break;
        TEXT_COPY(item.name, entry->ifa_name);
        item.prefix = prefix_of(entry);
        all->items = items;
        items[all->count++] = item;
    }
    freeifaddrs(list);
}

void interfaces_list(struct interfaces *all)
{
    list_addresses(all, false);
}

void interfaces_list_with_link_local(struct interfaces *all)
{
    list_addresses(all, true);
}

void interfaces_free(struct interfaces *all)
{
    free(all->items);
    *all = (struct interfaces){0};
}

const struct interface *interfaces_with_address(const struct interfaces *all, const char *ip)
{
    for (size_t i = 0; i < all->count; i++)
        if (strcmp(all->items[i].addr, ip) == 0)
            return &all->items[i];
    return NULL;
}

const struct interface *interfaces_first_public(const struct interfaces *all)
{
    for (size_t i = 0; i < all->count; i++)
        if (address_is_public(all->items[i].addr))
            return &all->items[i];
    return NULL;
}

const struct interface *interfaces_named(const struct interfaces *all, const char *name)
{
    for (size_t i = 0; i < all->count; i++)
        if (strcmp(all->items[i].name, name) == 0)
            return &all->items[i];
    return NULL;
}

static bool matches(const struct interface *item, const char *choice)
{
    struct subnet subnet;

    if (strcmp(item->name, choice) == 0)
        return true;
    /* Only its exact name chooses loopback, or a port with no cable. */
    if (!item->has_carrier || !address_is_public(item->addr))
        return false;
    if (subnet_parse(&subnet, choice))
        return subnet_has(&subnet, item->addr);
    return fnmatch(choice, item->name, 0) == 0;
}

const struct interface *interfaces_match(const struct interfaces *all, const char *setting,
                                         const char *like)
{
    const struct interface *best = NULL;
    char copy[INTERFACE_SETTING_SIZE];

    TEXT_COPY(copy, setting);
    for (char *rest = copy; rest && !best;) {
        const char *choice = strsep(&rest, "+");
        if (strcasecmp(choice, "auto") == 0)
            break;
        for (size_t i = 0; i < all->count; i++) {
            const struct interface *item = &all->items[i];
            if (matches(item, choice) && (!best || (!address_same_family(best->addr, like) &&
                                                    address_same_family(item->addr, like))))
                best = item;
        }
    }
    return best;
}

bool interfaces_allow_auto(const char *setting)
{
    char copy[INTERFACE_SETTING_SIZE];

    TEXT_COPY(copy, setting);
    for (char *rest = copy; rest;)
        if (strcasecmp(strsep(&rest, "+"), "auto") == 0)
            return true;
    return !*setting;
}

void interfaces_write_names(struct buf *out, const struct interfaces *all)
{
    for (size_t i = 0; i < all->count && out->len < NAMES_SHOWN_BYTES; i++) {
        const struct interface *item = &all->items[i];
        if (address_is_public(item->addr) && interfaces_named(all, item->name) == item)
            buf_printf(out, "%s%s", out->len ? ", " : "", item->name);
    }
}

bool interfaces_is_prefix(const char *name)
{
    struct if_nameindex *names = if_nameindex();
    bool found = false;

    for (const struct if_nameindex *at = names; at && at->if_name; at++)
        found |= text_starts_with(at->if_name, name) && at->if_name[strlen(name)];
    if (names)
        if_freenameindex(names);
    return found;
}
