#include "util/tag.h"

#include <string.h>
#include <sys/resource.h>

#include "util/text.h"

/* It is far above any real limit, also where one is enforced. */
uint64_t tag_limit(uint32_t tag)
{
    return (uint64_t)1 << 48 | tag;
}

uint32_t tag_for_node(uint32_t tag, const char *node)
{
    return tag ^ text_hash(node, strlen(node));
}

bool tag_set(uint32_t tag)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_LOCKS, &limit) < 0)
        return false;
    limit.rlim_cur = tag_limit(tag);
    return setrlimit(RLIMIT_LOCKS, &limit) == 0;
}
