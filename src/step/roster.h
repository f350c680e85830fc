/* The check-ins of a step, and what follows from them: the master, the order, the notices. */
#ifndef IDR_STEP_ROSTER_H
#define IDR_STEP_ROSTER_H

#include "config/settings.h"
#include "step/checkin.h"

struct member {
    uint32_t first_rank;
    uint32_t list_index;
    char *line; /* for the summary */
    void *owner;
};

/* Start from {0}. */
struct roster {
    struct member *members; /* in NODE_RANK order once settled */
    uint32_t count;
    uint32_t tasks;
    uint32_t world_size;
    uint8_t *present; /* one bit for each list index */
    bool wants_order;
    struct checkin master;
    char srun_addr[IP_SIZE];
    char notices[NOTICE_KINDS][NOTICE_SIZE];
    char users_addr[HOST_SIZE];
    char users_port[16];
};

/* `owner` is the caller's handle for the node. */
int roster_add(struct roster *roster, const struct checkin *checkin, void *owner,
               struct error *err);
bool roster_complete(const struct roster *roster);
void roster_free(struct roster *roster);

/* Orders the members and fills all of `world` but node_rank and gloo_interface. */
int roster_settle(struct roster *roster, struct world *world, struct error *err);

/* Appends the nodes of `list` that have not checked in, folded past a few. */
void roster_name_missing(struct buf *out, const struct roster *roster, const char *list);

/* Passes each notice, and each line of the summary, to `say`, as `settings` ask. */
typedef void say_function(const char *line);
void roster_report(const struct roster *roster, const struct world *world,
                   const struct settings *settings, say_function *say);

#endif
