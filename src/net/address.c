#include "net/address.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

#include "util/text.h"

#define INTERFACES_SHOWN_BYTES 120

socklen_t address_parse(union endpoint *endpoint, const char *ip, uint32_t port)
{
    /* Slurm's dual-stack sockets report an IPv4 peer in this form. */
    const char *v4 = text_starts_with(ip, "::ffff:") ? ip + strlen("::ffff:") : ip;

    memset(endpoint, 0, sizeof *endpoint);
    if (inet_pton(AF_INET, v4, &endpoint->v4.sin_addr) == 1) {
        endpoint->v4.sin_family = AF_INET;
        endpoint->v4.sin_port = htons((uint16_t)port);
        return sizeof endpoint->v4;
    }
    endpoint->v6.sin6_family = AF_INET6;
    endpoint->v6.sin6_port = htons((uint16_t)port);
    return inet_pton(AF_INET6, ip, &endpoint->v6.sin6_addr) == 1 ? sizeof endpoint->v6 : 0;
}

static bool write_text(char *ip, const struct sockaddr *address)
{
    const union endpoint *endpoint = (const void *)address;

    ip[0] = '\0';
    if (address && address->sa_family == AF_INET)
        inet_ntop(AF_INET, &endpoint->v4.sin_addr, ip, IP_SIZE);
    if (address && address->sa_family == AF_INET6)
        inet_ntop(AF_INET6, &endpoint->v6.sin6_addr, ip, IP_SIZE);
    return ip[0];
}

bool address_is_public(const char *ip)
{
    union endpoint endpoint;

    if (!address_parse(&endpoint, ip, 0))
        return false;
    if (endpoint.any.sa_family == AF_INET)
        return ntohl(endpoint.v4.sin_addr.s_addr) >> 24 != IN_LOOPBACKNET;
    return !IN6_IS_ADDR_LOOPBACK(&endpoint.v6.sin6_addr) &&
           !IN6_IS_ADDR_LINKLOCAL(&endpoint.v6.sin6_addr);
}

static struct addrinfo *look_up(const char *name)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;

    return getaddrinfo(name, NULL, &hints, &found) == 0 ? found : NULL;
}

bool address_resolve(char *ip, const char *name)
{
    struct addrinfo *found = look_up(name);
    bool known = write_text(ip, found ? found->ai_addr : NULL);

    if (found)
        freeaddrinfo(found);
    return known;
}

void address_toward(char *ip, const char *peer)
{
    union endpoint endpoint;
    socklen_t size = address_parse(&endpoint, peer, 9);
    int fd = size ? socket(endpoint.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;

    ip[0] = '\0';
    if (fd < 0)
        return;
    if (connect(fd, &endpoint.any, size) == 0 && getsockname(fd, &endpoint.any, &size) == 0)
        write_text(ip, &endpoint.any);
    close(fd);
}

static struct ifaddrs *list_interfaces(void)
{
    struct ifaddrs *all = NULL;

    return getifaddrs(&all) == 0 ? all : NULL;
}

static bool read_entry(char *ip, const struct ifaddrs *entry)
{
    return (entry->ifa_flags & IFF_UP) && write_text(ip, entry->ifa_addr);
}

static const char *holder_of(const struct ifaddrs *all, const char *ip)
{
    char own[IP_SIZE];

    for (; all; all = all->ifa_next)
        if (read_entry(own, all) && strcmp(own, ip) == 0)
            return all->ifa_name;
    return NULL;
}

static bool same_family(const char *a, const char *b)
{
    return !strchr(a, '.') == !strchr(b, '.');
}

static void prefer(char *best, const char *ip, const char *like)
{
    if (!*best || (!same_family(best, like) && same_family(ip, like)))
        text_copy(best, IP_SIZE, ip);
}

struct own_name address_of_own_name(const char *name, const char *like)
{
    struct addrinfo *found = look_up(name);
    struct ifaddrs *all = found ? list_interfaces() : NULL;
    struct own_name own = {{0}, false};
    bool misleads = false;
    char ip[IP_SIZE];

    for (const struct addrinfo *entry = found; entry; entry = entry->ai_next) {
        write_text(ip, entry->ai_addr);
        if (!address_is_public(ip))
            misleads |= !own.addr[0];
        else if (holder_of(all, ip))
            prefer(own.addr, ip, like);
    }
    own.suits_gloo = own.addr[0] && !misleads;
    freeifaddrs(all);
    if (found)
        freeaddrinfo(found);
    return own;
}

int address_of_interface(char *ip, const char *interface, const char *like, struct error *err)
{
    struct ifaddrs *all = list_interfaces();
    struct buf others = {0};
    char own[IP_SIZE];

    ip[0] = '\0';
    for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
        if (!read_entry(own, entry))
            continue;
        bool public = address_is_public(own);
        if (strcmp(entry->ifa_name, interface) == 0 && (public || entry->ifa_flags & IFF_LOOPBACK))
            prefer(ip, own, like);
        if (public && others.len < INTERFACES_SHOWN_BYTES &&
            !strstr(buf_text(&others), entry->ifa_name))
            buf_printf(&others, "%s%s", others.len ? ", " : "", entry->ifa_name);
    }
    if (!ip[0])
        error_format(err, "'interface=%s' is unknown, down or without an address; use one of: %s",
                     interface, others.len ? others.data : "lo");
    buf_free(&others);
    freeifaddrs(all);
    return ip[0] ? 0 : -1;
}

void address_find_interface(char *interface, const char *ip)
{
    struct ifaddrs *all = list_interfaces();
    const char *name = address_is_public(ip) ? holder_of(all, ip) : NULL;
    char own[IP_SIZE];

    for (const struct ifaddrs *entry = all; entry && !name; entry = entry->ifa_next)
        if (read_entry(own, entry) && address_is_public(own))
            name = entry->ifa_name;
    text_copy(interface, INTERFACE_SIZE, name ? name : "");
    freeifaddrs(all);
}
