#include "watch/step/looks.h"

#include <stdlib.h>

/* A look is taken each period, and one that is this many periods old no longer counts. */
#define STALE_PERIODS 3
/* So often one kind of finding is printed, for nodes that come to have it one after another. */
#define TELLINGS_MAX 5U

bool looks_init(struct looks *looks, size_t count, int64_t period)
{
    *looks = (struct looks){.count = count,
                            .nodes = calloc(count + 1, sizeof *looks->nodes),
                            .pasts = calloc(count + 1, sizeof *looks->pasts),
                            .told = cJSON_CreateArray(),
                            .period = period};
    return looks->nodes && looks->pasts;
}

void looks_free(struct looks *looks)
{
    free(looks->nodes);
    free(looks->pasts);
    cJSON_Delete(looks->told);
}

static void add_usage(struct looks *looks, const struct gpu_use *gpu, const struct gpu_uses *before)
{
    looks->busy += gpu->busy;
    looks->busy_count += (gpu->known & KNOWS_BUSY) != 0;
    if (gpu->used_mb > looks->gpu_peak_mb)
        looks->gpu_peak_mb = gpu->used_mb;
    for (const struct gpu_use *old = before->items; old < before->items + before->count; old++)
        if (old->number == gpu->number && old->address == gpu->address &&
            old->known & gpu->known & KNOWS_ENERGY)
            looks->joules += gpu->joules - old->joules;
}

void looks_take(struct looks *looks, uint32_t node, const char *name, const struct look *look,
                int64_t now)
{
    for (uint32_t i = 0; i < look->gpus.count; i++)
        add_usage(looks, &look->gpus.items[i], &looks->nodes[node].look.gpus);
    if (look->node.rank_peak_mb > looks->rank_peak_mb)
        looks->rank_peak_mb = look->node.rank_peak_mb;
    looks->nodes[node] = (struct seen_node){name, true, *look};
    looks->pasts[node].seen_at = now;
}

bool looks_need_job_end(struct looks *looks, int64_t now)
{
    bool is_due =
        now - looks->judged_at >= looks->period &&
        (!looks->asked_end_at || now - looks->asked_end_at >= LOOKS_TO_HOLD * looks->period);

    for (size_t i = 0; is_due && i < looks->count; i++) {
        if (looks->nodes[i].look.node.growth_mb && !looks->pasts[i].is_told[WASTE_GROWING_MEMORY]) {
            looks->asked_end_at = now;
            return true;
        }
    }
    return false;
}

/* Nodes do not look at the same moment, so those that are nearly due are told with the first. */
static void judge_one(struct looks *looks, struct buf *lines, const struct overview *all,
                      enum waste waste, int64_t now)
{
    /* Growth is called steady only once it has held for that long. */
    int64_t hold = waste == WASTE_GROWING_MEMORY ? 0 : LOOKS_TO_HOLD * looks->period;
    bool *chosen = calloc(looks->count + 1, sizeof *chosen);
    bool is_due = false;

    for (size_t i = 0; chosen && i < looks->count; i++) {
        struct node_past *past = &looks->pasts[i];
        if (!findings_has(all, i, waste))
            past->since[waste] = 0;
        else if (!past->since[waste])
            past->since[waste] = now + 1;
        if (!past->since[waste] || past->is_told[waste])
            continue;
        int64_t held = now + 1 - past->since[waste];
        is_due |= held >= hold;
        chosen[i] = held >= hold - 2 * looks->period;
    }
    if (is_due && looks->tellings[waste]++ < TELLINGS_MAX)
        findings_write(lines, looks->told, all, chosen, waste);
    for (size_t i = 0; is_due && i < looks->count; i++)
        looks->pasts[i].is_told[waste] |= chosen[i];
    free(chosen);
}

void looks_judge(struct looks *looks, struct buf *lines, int64_t now)
{
    int64_t seconds_left = 0;

    if (now - looks->judged_at < looks->period)
        return;
    looks->judged_at = now;
    for (size_t i = 0; i < looks->count; i++)
        looks->nodes[i].is_seen &= now - looks->pasts[i].seen_at < STALE_PERIODS * looks->period;
    if (looks->job_ends_at)
        seconds_left = (looks->job_ends_at - now) / 1000;
    const struct overview all = overview_make(looks->nodes, looks->count, seconds_left);
    for (int waste = 0; waste < WASTES; waste++)
        judge_one(looks, lines, &all, waste, now);
}

void looks_add_finding(struct looks *looks, struct buf *lines, const char *kind, struct buf *text)
{
    if (text->len) {
        cJSON *finding = json_set_object(looks->told, NULL);
        json_set_text(finding, "kind", kind);
        json_set_text(finding, "text", text->data);
        json_set_text(finding, "nodes", "");
        buf_printf(lines, "%s\n", text->data);
    }
    buf_free(text);
}

void looks_write_json(cJSON *record, const struct looks *looks)
{
    cJSON *usage = json_set_object(record, "usage");
    uint64_t busy =
        looks->busy_count ? (looks->busy + looks->busy_count / 2) / looks->busy_count : 0;

    json_set_figure(usage, "gpu_busy_percent", looks->busy_count, (int64_t)busy);
    json_set_figure(usage, "gpu_peak_mb", looks->gpu_peak_mb, looks->gpu_peak_mb);
    json_set_figure(usage, "gpu_joules", looks->joules, (int64_t)looks->joules);
    json_set_figure(usage, "rank_peak_mb", looks->rank_peak_mb, looks->rank_peak_mb);
    json_set(record, "findings", cJSON_Duplicate(looks->told, true));
}
