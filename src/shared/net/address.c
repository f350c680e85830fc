#include "net/address.h"

#include <arpa/inet.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "util/text.h"

const char *address_plain(const char *ip)
{
    if (text_starts_with(ip, "::ffff:") && strchr(ip, '.'))
        return ip + strlen("::ffff:");
    return ip;
}

socklen_t address_parse(union endpoint *endpoint, const char *ip, uint32_t port)
{
    memset(endpoint, 0, sizeof *endpoint);
    if (inet_pton(AF_INET, address_plain(ip), &endpoint->v4.sin_addr) == 1) {
        endpoint->v4.sin_family = AF_INET;
        endpoint->v4.sin_port = htons((uint16_t)port);
        return sizeof endpoint->v4;
    }
    endpoint->v6.sin6_family = AF_INET6;
    endpoint->v6.sin6_port = htons((uint16_t)port);
    if (inet_pton(AF_INET6, ip, &endpoint->v6.sin6_addr) == 1)
        return sizeof endpoint->v6;
    return 0;
}

bool address_write(char *ip, const struct sockaddr *address)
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

    if (!address_parse(&endpoint, ip, 0) || address_means_self(ip))
        return false;
    return endpoint.any.sa_family == AF_INET || !IN6_IS_ADDR_LINKLOCAL(&endpoint.v6.sin6_addr);
}

bool address_means_self(const char *host)
{
    struct in_addr v4;
    struct in6_addr v6;

    /* As resolvers do, this also reads "0" and "127.1". */
    if (inet_aton(address_plain(host), &v4))
        return v4.s_addr == INADDR_ANY || ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, host, &v6) == 1)
        return IN6_IS_ADDR_LOOPBACK(&v6) || IN6_IS_ADDR_UNSPECIFIED(&v6);
    return strcasecmp(host, "localhost") == 0;
}

bool address_same_family(const char *a, const char *b)
{
    return !strchr(a, ':') == !strchr(b, ':');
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
        address_write(ip, &endpoint.any);
    close(fd);
}

uint32_t address_port_of(int fd)
{
    union endpoint bound = {0};
    socklen_t size = sizeof bound;

    getsockname(fd, &bound.any, &size);
    return ntohs(bound.any.sa_family == AF_INET ? bound.v4.sin_port : bound.v6.sin6_port);
}
