/* The node's InfiniBand and RoCE ports, as sysfs shows them. */
#ifndef IDR_HEALTH_INFINIBAND_H
#define IDR_HEALTH_INFINIBAND_H

#include "health/health.h"

#define INFINIBAND_FOLDER "/sys/class/infiniband"
#define INFINIBAND_PORTS_MAX 64U

/* The ports that were active at some moment. Many nodes have others that are always down. */
struct infiniband {
    const char *folder;
    uint32_t count;
    struct infiniband_port {
        char device[64];
        uint32_t number;
        uint64_t times_down;
    } ports[INFINIBAND_PORTS_MAX];
};

void infiniband_find_active(struct infiniband *active, const char *folder);

/* For the comparison below. On some adapters each such read writes to the kernel's log. */
void infiniband_note_counters(struct infiniband *active);

/* What has become of those ports since. */
struct health_answer infiniband_compare(const struct infiniband *before);

#endif
