#include "step/checkin.h"

#include <stdio.h>
#include <string.h>

#include "plan/marker.h"
#include "plan/plan.h"
#include "util/env.h"
#include "util/text.h"

#define RANKS_SHOWN_BYTES 48

struct seat seat_of(const struct facts *facts)
{
    return (struct seat){.rank = facts->rank,
                         .gpu_count = facts->gpus.count,
                         .gpu_hash = text_hash(facts->gpus.ids, strlen(facts->gpus.ids))};
}

uint32_t seat_turn(const struct seat *seats, uint32_t local_rank)
{
    uint32_t turn = 0;

    for (uint32_t i = 0; i < local_rank; i++)
        turn += seats[i].gpu_hash == seats[local_rank].gpu_hash;
    return turn;
}

static void describe(struct checkin *checkin, const struct seat *seats, const struct gpus *step)
{
    struct buf ranks = {0};
    uint32_t first = 0;

    while (first < checkin->tasks && ranks.len < RANKS_SHOWN_BYTES) {
        uint32_t last = first;
        while (last + 1 < checkin->tasks && seats[last + 1].rank == seats[last].rank + 1)
            last++;
        buf_printf(&ranks, "%s%u", first ? "," : "", seats[first].rank);
        if (last > first)
            buf_printf(&ranks, "-%u", seats[last].rank);
        first = last + 1;
    }
    snprintf(checkin->detail, sizeof checkin->detail, "rank%s %.72s%s, %s%.64s%s",
             checkin->tasks > 1 ? "s" : "", buf_text(&ranks), first < checkin->tasks ? ",..." : "",
             step->count ? "GPUs " : "no GPU", step->ids, strlen(step->ids) > 64 ? "..." : "");
    buf_free(&ranks);
}

static void notice_gpus(struct checkin *checkin, const struct seat *seats, uint32_t step_gpus,
                        const struct rules *rules)
{
    /* A profile that sets LOCAL_RANK has taken the way out. */
    bool mended = rules_assign(rules, "LOCAL_RANK");

    for (uint32_t i = 0; !mended && i < checkin->tasks; i++) {
        uint32_t seen = seats[i].gpu_count;
        if (!seen || seen >= step_gpus || i < seen)
            continue;
        snprintf(checkin->notices[NOTICE_BOUND_GPUS], NOTICE_SIZE,
                 "a task sees %u of the %u GPUs on %.64s, so torch.cuda.set_device(LOCAL_RANK) "
                 "would fail; use IDR_TORCH_DEVICE, --gpus-per-node or profile=bound-gpu",
                 seen, step_gpus, checkin->node);
        break;
    }
    if (step_gpus && checkin->tasks > step_gpus)
        snprintf(checkin->notices[NOTICE_SHARED_GPUS], NOTICE_SIZE,
                 "GPUs are shared: %.64s has %u for %u tasks, which NCCL refuses; use "
                 "IDR_TORCH_DEVICE with Gloo, or run one task for each GPU",
                 checkin->node, step_gpus, checkin->tasks);
}

static void copy_users_value(char *to, size_t size, char *const *env, const char *name)
{
    const char *value = marker_users_value(env, name);

    text_copy(to, size, value ? value : "");
}

int checkin_fill(struct checkin *checkin, struct hostlist *nodes, const char *list,
                 const struct facts *facts, const struct seat *seats, const struct gpus *step,
                 const struct rules *rules, struct error *err)
{
    *checkin = (struct checkin){.world_size = facts->world_size,
                                .first_rank = facts->rank,
                                .tasks = facts->local_world_size};
    TEXT_COPY(checkin->node, facts->node_name);
    if (hosts_expand(nodes, list, err) < 0)
        return -1;
    if (!hosts_find(nodes, facts->node_name, &checkin->list_index))
        return error_set(err,
                         "SLURMD_NODENAME '%.64s' is not in SLURM_STEP_NODELIST '%.64s'; leave "
                         "both as Slurm sets them",
                         facts->node_name, list);
    checkin->wants_order = env_fits(NODELIST_VARIABLE, nodes->names.len - 1);
    if (!checkin->wants_order)
        snprintf(checkin->notices[NOTICE_LONG_LIST], NOTICE_SIZE,
                 NODELIST_VARIABLE " is unset: %u names pass the 128 KiB that Slurm carries; use "
                                   "SLURM_STEP_NODELIST and NODE_RANK",
                 nodes->count);
    for (uint32_t i = 0; i < checkin->tasks; i++)
        if (seats[i].rank < checkin->first_rank)
            checkin->first_rank = seats[i].rank;
    copy_users_value(checkin->users_addr, sizeof checkin->users_addr, facts->env, "MASTER_ADDR");
    copy_users_value(checkin->users_port, sizeof checkin->users_port, facts->env, "MASTER_PORT");
    describe(checkin, seats, step);
    notice_gpus(checkin, seats, step->count, rules);
    return 0;
}
