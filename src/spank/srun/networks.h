/* The networks that the check may try, from what the nodes offered. */
#ifndef IDR_SRUN_NETWORKS_H
#define IDR_SRUN_NETWORKS_H

#include "common/probe.h"
#include "roster/roster.h"

/* The first is the one that the nodes would use by themselves. */
#define NETWORKS_MAX (PROBE_TARGETS_MAX / 2)

#define NO_NODE UINT32_MAX

struct network {
    const struct interface *on_master; /* NULL: each node keeps its own address */
    const char *master_addr;           /* to probe; "" if it is not the master's own */
};

/* In all of these, every member must have an offer. */
struct network network_default(const struct roster *roster);

/*
 * Returns how many it found: the default, and then the likeliest first. With `nccl_must_move` the
 * default's own interface is a candidate too, since choosing it by name takes NCCL there.
 */
uint32_t networks_find(struct network *networks, const struct roster *roster, bool nccl_must_move);

/* The node whose NCCL address this one probes: the next that has GPUs. NO_NODE if there is none. */
uint32_t network_nccl_target(const struct roster *roster, uint32_t node);

/* A node's address on a network. */
const char *network_address(const struct network *network, const struct roster *roster,
                            uint32_t node);

/* Appends the interface= that names the network on every node. */
void network_write_setting(struct buf *out, const struct network *network,
                           const struct roster *roster);

/* What one node's probes of one network gave. */
struct network_outcome {
    uint8_t next;   /* to the next node; an enum probe_outcome */
    uint8_t master; /* PROBE_PASSED where the node was not asked */
};

struct network_trial {
    const struct roster *roster;
    const struct network *network;          /* NULL for the addresses that NCCL picked */
    const struct network_outcome *outcomes; /* one for each node */
    const char *ephemeral_ports;
    uint32_t port_low;
    uint32_t port_high;
};

/* Appends who cannot reach whom, and with `with_fix` what to do. It is in diagnosis.c. */
void network_diagnose(struct buf *out, const struct network_trial *trial, bool with_fix);

#endif
