/* What one node reports about itself. All of it is plain data, with "" where there is no text. */
#ifndef IDR_ROSTER_CHECKIN_H
#define IDR_ROSTER_CHECKIN_H

#include "net/interfaces.h"
#include "net/io.h"
#include "roster/notice.h"

#define DETAIL_SIZE 160
#define OFFER_NETWORKS_MAX 8U

/* What the user or the site has chosen, which the network check must not change. */
enum {
    PIN_MASTER = 1,          /* MASTER_ADDR */
    PIN_NODES = 2,           /* the network between the nodes */
    PIN_EXPORTED_MASTER = 4, /* MASTER_ADDR is the exported one, so its network is welcome */
    PIN_NCCL = 8, /* NCCL's interface, which then stays even if the step changes its network */
};

/* The node's part in the network check. */
struct offer {
    uint32_t probe_port; /* 0: it takes no part */
    uint32_t pins;
    char probe_key[TOKEN_LEN + 1];
    char node_addr[IP_SIZE];   /* what Gloo will use; "" on srun's host if only srun knows it */
    char master_addr[IP_SIZE]; /* the node's own address behind checkin.addr */
    struct interface nccl;     /* what NCCL will use; "" without GPUs, or if we cannot try it */
    uint32_t network_count;
    struct interface networks[OFFER_NETWORKS_MAX];
};

struct checkin {
    uint32_t world_size;
    uint32_t first_rank;
    uint32_t tasks;
    uint32_t list_index;  /* in SLURM_STEP_NODELIST */
    uint32_t wants_order; /* 0 if the expanded list is too long for a variable */
    uint32_t port;
    uint32_t port_count;
    uint32_t gpus; /* the step's, on this node */
    char node[HOST_SIZE];
    char addr[HOST_SIZE];       /* its address as master; "" if it has only loopback to offer */
    char srun_addr[IP_SIZE];    /* where it reached srun, unless that is loopback */
    char users_addr[HOST_SIZE]; /* exported, and about to be replaced */
    char users_port[16];
    char detail[DETAIL_SIZE]; /* its line of the summary */
    uint32_t notice_count;
    struct notice notices[NOTICE_KINDS];
    struct offer offer;
};

void checkin_notice(struct checkin *checkin, enum notice_kind kind, uint32_t a, uint32_t b,
                    const char *text);

#endif
