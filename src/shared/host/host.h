/* How this node presents itself: its address as master, and its interface for Gloo and NCCL. */
#ifndef IDR_HOST_HOST_H
#define IDR_HOST_HOST_H

#include "config/settings.h"
#include "net/resolve.h"
#include "plan/facts.h"
#include "plan/rules.h"
#include "roster/checkin.h"

struct host {
    /* From host_init() and host_look_up(). */
    char name[HOST_SIZE];
    char srun_addr[IP_SIZE];  /* "" outside a step */
    struct resolved resolved; /* its own name */
    /* From host_inspect(). */
    struct interfaces interfaces;
    const struct interface *named; /* by interface= */
    const char *own_addr;          /* a public one of its own that its name gives, or "" */
    bool suits_gloo;           /* Gloo takes the first address that it can bind, even loopback */
    char toward_srun[IP_SIZE]; /* our end of the route there; "" if that is loopback */
};

void host_init(struct host *host, const char *srun_addr);
void host_free(struct host *host);

/* Where interface= leaves the choice to us: whether anything needs the address of our name. */
bool host_needs_look_up(char *const *env, bool may_be_master, bool only_node);

/* Looks up only the kernel's host name. Call it before a container hides the resolver's files. */
void host_look_up(struct host *host);

/* Reads the interfaces. Fails on an interface= that this node lacks. */
int host_inspect(struct host *host, const struct settings *settings, struct error *err);

/* The first public address of a name that is this node's own, or NULL. */
const char *host_own_address(const struct host *host, const struct resolved *resolved);

/* Fills the addresses of a check-in, and the offer but for its probe. */
void host_offer(const struct host *host, const struct settings *settings, const struct facts *facts,
                const struct rules *rules, struct checkin *checkin);

/*
 * Completes `world` with this node's address and interfaces. `chosen` is an address that the
 * network check picked, and `public_srun_addr` is where other nodes reached srun; both may be "".
 */
void host_fill_world(const struct host *host, const struct facts *facts, const char *chosen,
                     const char *public_srun_addr, struct world *world);

#endif
