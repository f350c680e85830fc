/*
 * The one path from a node's tasks to their world, for the plugin and the command: first the
 * check-in, and then either srun's answer or local_world().
 */
#ifndef IDR_HOST_LOCAL_H
#define IDR_HOST_LOCAL_H

#include "host/host.h"
#include "host/layout.h"
#include "net/ports.h"

/* Who must agree with this node on the port. */
enum port_agreement {
    PORT_IS_SENT,    /* everyone is told, so any free block will do */
    PORT_IS_GUESSED, /* others work it out for themselves */
};

/* Start from {0}. */
struct local_node {
    struct checkin checkin;
    struct hostlist nodes;
    struct ports ports; /* claimed where facts->rank is 0 */
};

int local_check_in(struct local_node *local, struct host *host, const struct layout *layout,
                   const struct settings *settings, const struct facts *facts,
                   enum port_agreement agreement, struct error *err);

/*
 * For a step of one node, or with rendezvous=off. On rank 0 it checks the guesses, and prints the
 * summary and the notices.
 */
int local_world(struct world *world, const struct local_node *local, const struct host *host,
                const struct settings *settings, const struct facts *facts, struct error *err);

void local_free(struct local_node *local);

/* Fails unless the name of a guessed master leads to this node, or may do so from elsewhere. */
int local_check_master_name(const struct host *host, const char *name, struct error *err);

#endif
