/* How this node presents itself: its address as master, and the interface for Gloo. */
#ifndef IDR_STEP_HOST_H
#define IDR_STEP_HOST_H

#include "config/settings.h"
#include "net/address.h"
#include "step/checkin.h"

struct host {
    char name[HOST_SIZE];
    struct own_name own;
    char srun_addr[IP_SIZE];   /* "" outside a step */
    char toward_srun[IP_SIZE]; /* our end of the route there */
};

/* Looks up only the kernel's host name. Call it before a container hides the resolver's files. */
void host_look_up(struct host *host, const char *srun_addr);

/* Fills the addresses of a check-in. Fails on an interface= that this node lacks. */
int host_offer(const struct host *host, const struct settings *settings, struct checkin *checkin,
               struct error *err);

/* Fills world->gloo_interface. `public_srun_addr` is where other nodes reached srun. */
void host_help_gloo(const struct host *host, const struct settings *settings,
                    const char *public_srun_addr, struct world *world);

#endif
