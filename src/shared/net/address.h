/* Numeric addresses, as text of at most IP_SIZE. */
#ifndef IDR_NET_ADDRESS_H
#define IDR_NET_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/limits.h"

union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* Slurm's dual-stack sockets report an IPv4 peer with a prefix. Returns `ip` without it. */
const char *address_plain(const char *ip);

/* Asks no resolver. Returns the endpoint's size, or 0. */
socklen_t address_parse(union endpoint *endpoint, const char *ip, uint32_t port);

/* Leaves "" and returns false for NULL or another family. */
bool address_write(char *ip, const struct sockaddr *address);

/* Whether another node could use it: neither loopback nor IPv6 link-local. */
bool address_is_public(const char *ip);

/* Whether a name or address means "this host" to whoever dials it, as localhost and 0.0.0.0 do. */
bool address_means_self(const char *host);

bool address_same_family(const char *a, const char *b);

/* Our end of a connection to `peer`. Sends nothing. Leaves "" if there is no route. */
void address_toward(char *ip, const char *peer);

/* The port that a socket is bound to, or 0. */
uint32_t address_port_of(int fd);

#endif
