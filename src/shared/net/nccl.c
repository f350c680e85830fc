#include "net/nccl.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "net/resolve.h"
#include "util/env.h"
#include "util/file.h"
#include "util/subnet.h"
#include "util/text.h"

static void read_file(struct nccl_settings *settings, const char *path)
{
    struct buf bytes = {0};
    struct error unused;

    file_read(&bytes, path, 64 * KIB, &unused);
    for (char *rest = bytes.data; rest;) {
        char *value = strsep(&rest, "\r\n");
        const char *name = strsep(&value, "=");
        if (value && !settings->ifname[0] && strcmp(name, "NCCL_SOCKET_IFNAME") == 0)
            TEXT_COPY(settings->ifname, value);
        if (value && !settings->family[0] && strcmp(name, "NCCL_SOCKET_FAMILY") == 0)
            TEXT_COPY(settings->family, value);
        if (value && !settings->comm_id[0] && strcmp(name, "NCCL_COMM_ID") == 0)
            TEXT_COPY(settings->comm_id, value);
    }
    buf_free(&bytes);
}

void nccl_read_files(struct nccl_settings *settings, char *const *env)
{
    const char *named = env_get_or(env, "NCCL_CONF_FILE", "");
    char in_home[PATH_MAX];

    snprintf(in_home, sizeof in_home, "%s/.nccl.conf", env_get_or(env, "HOME", ""));
    read_file(settings, *named ? named : in_home);
    read_file(settings, "/etc/nccl.conf");
}

bool nccl_follows(const char *ifname)
{
    return strlen(ifname) > 1;
}

/* Entries are prefixes, or whole names if `exact`. NCCL drops what follows a colon in an entry. */
static bool is_listed(const char *name, const char *list, bool exact)
{
    bool is_empty = true;

    for (const char *entry = list; *entry; entry += strspn(entry, ",")) {
        size_t len = strcspn(entry, ":,");
        if (len && strncmp(name, entry, len) == 0 && (!exact || !name[len]))
            return true;
        is_empty &= len == 0;
        entry += strcspn(entry, ",");
    }
    return is_empty;
}

static bool has_family(const struct interface *item, const char *family)
{
    bool is_ipv6 = strchr(item->addr, ':');

    if (strcmp(family, "AF_INET") == 0)
        return !is_ipv6;
    return is_ipv6 || strcmp(family, "AF_INET6") != 0;
}

/* The kernel's order of the addresses decides, and not the order of the list. */
static const struct interface *first_match(const struct interfaces *all, const char *list,
                                           const char *family)
{
    bool excludes = *list == '^';
    bool exact = list[excludes] == '=';

    for (size_t i = 0; i < all->count; i++) {
        const struct interface *item = &all->items[i];
        if (!item->has_carrier || !has_family(item, family) || strcmp(item->addr, "::1") == 0)
            continue;
        if (is_listed(item->name, list + excludes + exact, exact) != excludes)
            return item;
    }
    return NULL;
}

/* NCCL_COMM_ID is "HOST:PORT" or "[ADDRESS]:PORT". NCCL takes the first interface in its subnet. */
static const struct interface *match_subnet(const struct interfaces *all, const char *comm_id)
{
    bool has_brackets = *comm_id == '[';
    char host[NCCL_SETTING_SIZE];
    struct resolved root;
    struct subnet subnet;

    TEXT_COPY(host, comm_id + has_brackets);
    host[strcspn(host, has_brackets ? "%]" : ":")] = '\0';
    resolve(&root, host);
    for (size_t i = 0; root.count && i < all->count; i++)
        if (subnet_of(&subnet, all->items[i].addr, all->items[i].prefix) &&
            subnet_has(&subnet, root.addresses[0]))
            return &all->items[i];
    return NULL;
}

const struct interface *nccl_pick(const struct interfaces *all,
                                  const struct nccl_settings *settings)
{
    static const char *const defaults[] = {"ib", "^docker,lo,virbr", "docker", "lo", "virbr"};
    const struct interface *found = NULL;

    if (settings->comm_id[0])
        return match_subnet(all, settings->comm_id);
    if (nccl_follows(settings->ifname))
        return first_match(all, settings->ifname, settings->family);
    for (size_t i = 0; !found && i < COUNT_OF(defaults); i++)
        found = first_match(all, defaults[i], settings->family);
    return found;
}
