/* Describes a network that has failed the check. */
#include <stdlib.h>

#include "job/fold.h"
#include "srun/networks.h"

static const char *const outcome_words[PROBE_OUTCOMES] = {
    [PROBE_TIMED_OUT] = "timed out",
    [PROBE_PASSED] = "passed",
    [PROBE_REFUSED] = "refused",
    [PROBE_UNREACHABLE] = "rejected, or no route",
    [PROBE_OTHER_HOST] = "another host answered",
    [PROBE_SMALL_ONLY] = "small packets pass and large ones do not, so the MTU differs on the way",
};

/* The failures of one kind of probe. */
struct failures {
    bool to_master;
    uint32_t count;
    uint32_t first;             /* the node */
    enum probe_outcome outcome; /* of that node's */
};

static enum probe_outcome outcome_of(const struct network_trial *trial, uint32_t node,
                                     bool to_master)
{
    if (to_master)
        return trial->outcomes[node].master;
    return trial->outcomes[node].next;
}

static uint32_t target_of(const struct network_trial *trial, uint32_t node, bool to_master)
{
    if (to_master)
        return 0;
    if (!trial->network)
        return network_nccl_target(trial->roster, node);
    return (node + 1) % trial->roster->count;
}

static struct failures find_failures(const struct network_trial *trial, bool to_master)
{
    struct failures failures = {.to_master = to_master};

    for (uint32_t i = 0; i < trial->roster->count; i++) {
        if (outcome_of(trial, i, to_master) != PROBE_PASSED && !failures.count++) {
            failures.first = i;
            failures.outcome = outcome_of(trial, i, to_master);
        }
    }
    return failures;
}

static bool is_in_every_failure(const struct network_trial *trial, uint32_t node)
{
    for (uint32_t i = 0; i < trial->roster->count; i++)
        for (int to_master = 0; to_master <= 1; to_master++)
            if (outcome_of(trial, i, to_master) != PROBE_PASSED && i != node &&
                target_of(trial, i, to_master) != node)
                return false;
    return true;
}

static uint32_t common_node(const struct network_trial *trial, const struct failures *next)
{
    uint32_t target = target_of(trial, next->first, false);
    bool from = next->count && is_in_every_failure(trial, next->first);
    bool to = next->count && is_in_every_failure(trial, target);

    if (from == to)
        return NO_NODE;
    if (from)
        return next->first;
    return target;
}

static void write_failures(struct buf *out, const struct network_trial *trial,
                           const struct failures *failures)
{
    const struct roster *roster = trial->roster;
    uint32_t target = target_of(trial, failures->first, failures->to_master);
    const struct member *member = &roster->members[target];
    const char **names = calloc(failures->count, sizeof *names);
    size_t count = 0;

    for (uint32_t i = 0; names && i < roster->count; i++)
        if (outcome_of(trial, i, failures->to_master) != PROBE_PASSED)
            names[count++] = roster->members[i].name;
    fold_names(out, names, count, FOLD_BYTES / 2);
    free(names);
    buf_puts(out, " cannot reach ");
    if (!failures->to_master && count > 1)
        buf_puts(out, "the next node, such as ");
    if (!trial->network)
        buf_printf(out, "%.48s on %s, which NCCL picks, at %s port %u", member->name,
                   member->offer->nccl.name, member->offer->nccl.addr, member->offer->probe_port);
    else if (failures->to_master)
        buf_printf(out, "the master %.48s at %s port %u", member->name, trial->network->master_addr,
                   roster->master.port);
    else
        buf_printf(out, "%.48s at %s port %u", member->name,
                   network_address(trial->network, roster, target), member->offer->probe_port);
    buf_printf(out, " (%s)", outcome_words[failures->outcome]);
}

static void write_fix(struct buf *out, const struct network_trial *trial,
                      const struct failures *next, const struct failures *master)
{
    enum probe_outcome outcome = next->count ? next->outcome : master->outcome;

    if (outcome == PROBE_SMALL_ONLY) {
        buf_puts(out, "; give the nodes and their switch ports one MTU");
    } else if (outcome == PROBE_OTHER_HOST) {
        buf_puts(out, "; give each node an address of its own there");
    } else {
        buf_puts(out, "; let the nodes reach each other on ");
        if (master->count)
            buf_printf(out, "ports %u-%u%s", trial->port_low, trial->port_high,
                       next->count ? " and on " : "");
        if (next->count)
            buf_printf(out, "the ephemeral ports %s, which Gloo and NCCL use",
                       trial->ephemeral_ports);
    }
    if (!trial->network)
        buf_puts(out, ", or choose another network with NCCL_SOCKET_IFNAME");
    else
        buf_puts(out, ", or choose another network with interface=");
}

void network_diagnose(struct buf *out, const struct network_trial *trial, bool with_fix)
{
    const struct failures next = find_failures(trial, false);
    const struct failures master = find_failures(trial, true);
    uint32_t common = common_node(trial, &next);

    if (common != NO_NODE)
        buf_printf(out, "every failure involves %.48s: ", trial->roster->members[common].name);
    if (next.count)
        write_failures(out, trial, &next);
    if (next.count && master.count)
        buf_puts(out, ", and ");
    if (master.count)
        write_failures(out, trial, &master);
    if (with_fix)
        write_fix(out, trial, &next, &master);
}
