/* This node's addresses and interfaces. Addresses are numeric text, IP_SIZE long. */
#ifndef IDR_NET_ADDRESS_H
#define IDR_NET_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/error.h"
#include "util/limits.h"

union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* Reads a numeric address and asks no resolver. Returns the endpoint's size, or 0. */
socklen_t address_parse(union endpoint *endpoint, const char *ip, uint32_t port);

/* Whether another node could use it: neither loopback nor IPv6 link-local. */
bool address_is_public(const char *ip);

/* The first address of a name. This waits as long as the resolver's own time-outs allow. */
bool address_resolve(char *ip, const char *name);

/* Our end of a connection to `peer`. Sends nothing. Leaves "" if there is no route. */
void address_toward(char *ip, const char *peer);

/* What a host name says about this node. */
struct own_name {
    char addr[IP_SIZE]; /* a public address of this node, or "" */
    bool suits_gloo;    /* Gloo takes the first address that it can bind, even loopback */
};

/* In these two, an address of the same family as `like` is preferred. */
struct own_name address_of_own_name(const char *name, const char *like);
int address_of_interface(char *ip, const char *interface, const char *like, struct error *err);

/* The interface that has `ip`, or else the first with a public address, or "". */
void address_find_interface(char *interface, const char *ip);

#endif
