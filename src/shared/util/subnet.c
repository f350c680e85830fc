#include "util/subnet.h"

#include <arpa/inet.h>
#include <string.h>

#include "util/limits.h"
#include "util/text.h"

bool subnet_of(struct subnet *subnet, const char *ip, uint32_t prefix)
{
    *subnet = (struct subnet){.family = strchr(ip, ':') ? AF_INET6 : AF_INET, .prefix = prefix};
    if (prefix > (subnet->family == AF_INET ? 32U : 128U) ||
        inet_pton(subnet->family, ip, subnet->bytes) != 1)
        return false;
    for (uint32_t bit = prefix; bit < 8 * sizeof subnet->bytes; bit++)
        subnet->bytes[bit / 8] &= (unsigned char)~(0x80U >> bit % 8);
    return true;
}

bool subnet_parse(struct subnet *subnet, const char *text)
{
    char copy[IP_SIZE + 8];
    char *length = copy;
    uint32_t prefix;

    TEXT_COPY(copy, text);
    const char *ip = strsep(&length, "/");
    return text_to_u32(length, 0, 128, &prefix) && subnet_of(subnet, ip, prefix);
}

bool subnet_has(const struct subnet *subnet, const char *ip)
{
    struct subnet other;

    return subnet_of(&other, ip, subnet->prefix) && other.family == subnet->family &&
           memcmp(other.bytes, subnet->bytes, sizeof other.bytes) == 0;
}
