/* This node's network interfaces. */
#ifndef IDR_NET_INTERFACES_H
#define IDR_NET_INTERFACES_H

#include <stdbool.h>
#include <stdint.h>

#include "util/buf.h"
#include "util/limits.h"

/* One address of an interface that is up. Plain data. */
struct interface {
    char name[INTERFACE_SIZE];
    char addr[IP_SIZE];
    uint32_t prefix;
    bool has_carrier;
};

struct interfaces {
    struct interface *items;
    size_t count;
};

/* IPv6 link-local addresses are left out, since they mean nothing without a scope. */
void interfaces_list(struct interfaces *all);
void interfaces_list_with_link_local(struct interfaces *all);
void interfaces_free(struct interfaces *all);

/* Each returns NULL if there is none. */
const struct interface *interfaces_with_address(const struct interfaces *all, const char *ip);
const struct interface *interfaces_first_public(const struct interfaces *all);

/* The first address of an interface, which is the one that Gloo takes. */
const struct interface *interfaces_named(const struct interfaces *all, const char *name);

/* The first match of an interface= setting, in the family of the address `like` if it has one. */
const struct interface *interfaces_match(const struct interfaces *all, const char *setting,
                                         const char *like);

/* Whether an interface= setting is empty, or has auto among its alternatives. */
bool interfaces_allow_auto(const char *setting);

/* Appends the names of those with a public address. */
void interfaces_write_names(struct buf *out, const struct interfaces *all);

/* Whether another interface's name starts with `name`. */
bool interfaces_is_prefix(const char *name);

#endif
