/* The check-ins of a step, and what follows from them: the master and the order of the nodes. */
#ifndef IDR_ROSTER_ROSTER_H
#define IDR_ROSTER_ROSTER_H

#include "job/node_set.h"
#include "plan/facts.h"
#include "roster/checkin.h"

struct member {
    uint32_t first_rank;
    uint32_t list_index;
    uint32_t tasks;
    char *name;          /* the node's, and after its NUL its line of the summary */
    struct offer *offer; /* NULL if it takes no part in the network check */
    void *owner;
};

/* Start from {0}. */
struct roster {
    struct member *members; /* in NODE_RANK order after roster_order() */
    uint32_t count;
    uint32_t tasks;
    uint32_t gpus;
    uint32_t world_size;
    uint8_t *present; /* one bit for each list index */
    bool wants_order;
    struct checkin master;
    char srun_addr[IP_SIZE];
    char notices[NOTICE_KINDS][NOTICE_SIZE]; /* the first of each kind */
};

/* `owner` is the caller's handle for the node. */
int roster_add(struct roster *roster, const struct checkin *checkin, void *owner,
               struct error *err);
bool roster_complete(const struct roster *roster);
void roster_free(struct roster *roster);

/* Orders the members, and fills the master and the node count of `world`. */
int roster_order(struct roster *roster, struct world *world, struct error *err);

/* Fails if other nodes that dial `addr` would reach themselves. */
int roster_check_master(const char *node, const char *addr, struct error *err);

/* Appends the nodes of `list` that have not checked in, folded. */
void roster_name_missing(struct buf *out, const struct roster *roster, const char *list);

/* Logs the summary and the notices. It is in summary.c. */
void roster_report(const struct roster *roster, const struct world *world);

/* Adds the nodes that have checked in. */
void roster_add_nodes(struct node_set *set, const struct roster *roster);

#endif
