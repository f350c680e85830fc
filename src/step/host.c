#include "step/host.h"

#include <string.h>
#include <unistd.h>

#include "util/text.h"

void host_look_up(struct host *host, const char *srun_addr)
{
    memset(host, 0, sizeof *host);
    gethostname(host->name, sizeof host->name - 1);
    if (text_starts_with(srun_addr, "::ffff:") && strchr(srun_addr, '.'))
        srun_addr += strlen("::ffff:");
    TEXT_COPY(host->srun_addr, srun_addr);
    host->own = address_of_own_name(host->name, *srun_addr ? srun_addr : "0.0.0.0");
    if (!host->own.suits_gloo)
        address_toward(host->toward_srun, host->srun_addr);
}

int host_offer(const struct host *host, const struct settings *settings, struct checkin *checkin,
               struct error *err)
{
    char chosen[IP_SIZE] = "";
    const char *addr = settings->addr;

    if (settings->interface[0] &&
        address_of_interface(chosen, settings->interface, host->srun_addr, err) < 0)
        return -1;
    if (!*addr)
        addr = chosen;
    if (!*addr)
        addr = host->own.addr;
    if (!*addr && address_is_public(host->toward_srun))
        addr = host->toward_srun;
    if (!*addr && checkin->tasks == checkin->world_size)
        addr = "127.0.0.1";
    TEXT_COPY(checkin->addr, addr);
    TEXT_COPY(checkin->srun_addr, address_is_public(host->srun_addr) ? host->srun_addr : "");
    return 0;
}

void host_help_gloo(const struct host *host, const struct settings *settings,
                    const char *public_srun_addr, struct world *world)
{
    /* A node that reaches srun over loopback is srun's host. */
    const char *own = address_is_public(host->toward_srun) ? host->toward_srun : public_srun_addr;

    TEXT_COPY(world->gloo_interface, settings->interface);
    if (!settings->interface[0] && world->num_nodes > 1 && !host->own.suits_gloo)
        address_find_interface(world->gloo_interface, own);
}
