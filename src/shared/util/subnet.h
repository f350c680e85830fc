/* Subnets such as 10.1.0.0/16 and fd00::/64. */
#ifndef IDR_UTIL_SUBNET_H
#define IDR_UTIL_SUBNET_H

#include <stdbool.h>
#include <stdint.h>

struct subnet {
    int family;
    uint32_t prefix;
    unsigned char bytes[16]; /* with the host bits cleared */
};

bool subnet_parse(struct subnet *subnet, const char *text);

/* The subnet of a numeric address. False if it is none, or `prefix` is too long for it. */
bool subnet_of(struct subnet *subnet, const char *ip, uint32_t prefix);
bool subnet_has(const struct subnet *subnet, const char *ip);

#endif
