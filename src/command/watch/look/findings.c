#include "watch/look/findings.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "job/fold.h"
#include "util/text.h"
#include "watch/verdict/groups.h"

#define WORKING_PERCENT 10U
/* A process that has only opened a GPU takes a few hundred MB of it. */
#define FEW_MB 200U
#define FEW_PARTS_OF_MEMORY 100U
#define LINES_MAX 3U

static bool is_slowed(const struct gpu_use *gpu)
{
    return gpu->reasons & (SLOWED_BY_HEAT | SLOWED_BY_HARDWARE);
}

static bool is_unused(const struct gpu_use *gpu)
{
    bool is_known = gpu->known & KNOWS_BUSY && gpu->known & KNOWS_MEMORY;

    return is_known && !gpu->busy &&
           (gpu->used_mb < FEW_MB || gpu->used_mb < gpu->total_mb / FEW_PARTS_OF_MEMORY);
}

static void add_gpu(struct overview *all, const struct gpu_use *gpu)
{
    all->gpus++;
    all->has_busy_gpu |= gpu->busy >= WORKING_PERCENT;
    all->busy += gpu->busy;
    all->busy_count += (gpu->known & KNOWS_BUSY) != 0;
    all->used_mb += gpu->used_mb;
    all->total_mb += gpu->total_mb;
    all->memory_count += (gpu->known & KNOWS_MEMORY) != 0;
}

struct overview overview_make(const struct seen_node *nodes, size_t count, int64_t seconds_left)
{
    struct overview all = {.nodes = nodes,
                           .count = count,
                           .seconds_left = seconds_left,
                           .could_use_fabric = count > 1};
    bool awaits_progress = false;
    bool has_worked = false;
    uint64_t megahertz = 0;
    uint32_t clocks = 0;

    for (const struct seen_node *node = nodes; node < nodes + count; node++) {
        const struct look *look = &node->look;
        all.could_use_fabric &= node->is_seen && look->node.fabric == FABRIC_UNUSED;
        if (!node->is_seen)
            continue;
        all.prints_progress |= look->node.training == TRAINING_HAS_BEGUN;
        awaits_progress |= look->node.training == TRAINING_HAS_NOT_BEGUN;
        has_worked |= look->node.has_worked != 0;
        for (const struct gpu_use *gpu = look->gpus.items;
             gpu < look->gpus.items + look->gpus.count; gpu++) {
            add_gpu(&all, gpu);
            has_worked |= gpu->busy != 0;
            if (gpu->busy && gpu->megahertz && !is_slowed(gpu)) {
                megahertz += gpu->megahertz;
                clocks++;
            }
        }
    }
    all.usual_megahertz = clocks ? (uint32_t)(megahertz / clocks) : 0;
    all.has_begun = all.prints_progress || (!awaits_progress && (has_worked || !all.busy_count));
    return all;
}

/* Writes the numbers of the GPUs that pass the test, if `out` is not NULL. Returns the first. */
static const struct gpu_use *pick_gpus(struct buf *out, const struct gpu_uses *gpus,
                                       bool (*test)(const struct gpu_use *))
{
    const struct gpu_use *first = NULL;
    uint32_t numbers[GPU_USES_MAX];
    size_t count = 0;

    for (const struct gpu_use *gpu = gpus->items; gpu < gpus->items + gpus->count; gpu++) {
        if (!test(gpu))
            continue;
        numbers[count++] = gpu->number;
        if (!first)
            first = gpu;
    }
    if (out) {
        buf_printf(out, "GPU%s ", text_plural(count));
        fold_ranks(out, numbers, count);
        if (count == 1)
            nvml_write_address(out, first->address);
        buf_puts(out, count > 1 ? " are" : " is");
    }
    return first;
}

static uint32_t waiting_share(const struct node_use *use)
{
    return 100 * use->wait_percent / (use->run_percent + use->wait_percent + 1);
}

/* Where the ranks get little of their CPUs, it is somebody else who has those. */
static bool lacks_cpus(const struct node_use *use)
{
    enum { LEAST_SHARE = 40, LEAST_USE = 50 };

    return use->cpus && waiting_share(use) >= LEAST_SHARE &&
           use->run_percent >= LEAST_USE * use->cpus;
}

static int64_t seconds_to_limit(const struct node_use *use)
{
    if (use->memory_mb >= use->limit_mb)
        return 0;
    return (int64_t)(use->limit_mb - use->memory_mb) * 3600 / use->growth_mb;
}

bool findings_has(const struct overview *all, size_t node, enum waste waste)
{
    const struct look *look = &all->nodes[node].look;

    if (!all->nodes[node].is_seen || (!all->has_begun && waste != WASTE_SLOWED_GPU))
        return false;
    switch (waste) {
    case WASTE_UNUSED_GPU:
        /* While no GPU works, the step may well be preparing its data. */
        return (all->has_busy_gpu || all->prints_progress) &&
               pick_gpus(NULL, &look->gpus, is_unused);
    case WASTE_SLOWED_GPU:
        return pick_gpus(NULL, &look->gpus, is_slowed);
    case WASTE_FEW_CPUS:
        return lacks_cpus(&look->node);
    case WASTE_UNUSED_FABRIC:
        return all->could_use_fabric && all->has_busy_gpu;
    default:
        return look->node.growth_mb && seconds_to_limit(&look->node) < all->seconds_left;
    }
}

static void write_slowed(struct buf *out, const struct overview *all, const struct gpu_uses *gpus)
{
    const struct gpu_use *gpu = pick_gpus(out, gpus, is_slowed);

    buf_printf(out, " slowed by %s", gpu->reasons & SLOWED_BY_HEAT ? "heat" : "the hardware");
    if (gpu->megahertz)
        buf_printf(out, ", to %u MHz", gpu->megahertz);
    if (gpu->megahertz && all->usual_megahertz)
        buf_printf(out, " against %u in the others", all->usual_megahertz);
}

static void write_fact(struct buf *out, const struct overview *all, const struct look *look,
                       enum waste waste)
{
    const struct node_use *use = &look->node;

    if (waste == WASTE_UNUSED_GPU) {
        pick_gpus(out, &look->gpus, is_unused);
        buf_puts(out, " unused, with no work and next to no memory");
    } else if (waste == WASTE_SLOWED_GPU) {
        write_slowed(out, all, &look->gpus);
    } else if (waste == WASTE_FEW_CPUS) {
        buf_printf(
            out,
            "the ranks lack CPUs: they wait %u%% of their time for the %u that they are bound to",
            (waiting_share(use) + 5) / 10 * 10, use->cpus);
    } else if (waste == WASTE_UNUSED_FABRIC) {
        buf_puts(out, "the fabric is unused: an RDMA port is active and no rank has it open, while "
                      "NCCL moves its data by TCP");
    } else {
        buf_printf(out,
                   "memory will run out: it grows by %.1f GB an hour, and at that rate meets its "
                   "limit of %.1f GB in ",
                   use->growth_mb / 1024.0, use->limit_mb / 1024.0);
        text_add_duration(out, seconds_to_limit(use));
    }
}

static const struct {
    const char *name; /* in records */
    const char *in_short;
    const char *remedy;
} wordings[WASTES] = {
    [WASTE_UNUSED_GPU] =
        {"gpu-unused", "some GPUs are unused",
         "start a rank for each GPU and have it use IDR_TORCH_DEVICE, or ask for fewer GPUs"},
    [WASTE_SLOWED_GPU] = {"gpu-slowed", "some GPUs are slowed",
                          "tell an admin, and use --exclude until it is mended"},
    [WASTE_FEW_CPUS] = {"few-cpus", "the ranks lack CPUs",
                        "give srun a larger --cpus-per-task, or use fewer workers and threads"},
    [WASTE_UNUSED_FABRIC] = {"fabric-unused", "the fabric is unused",
                             "see that a container has /dev/infiniband and libibverbs, and that "
                             "NCCL_IB_DISABLE is not set"},
    [WASTE_GROWING_MEMORY] = {"memory-grows", "memory will run out",
                              "look for a leak, or raise --mem"},
};

static void write_group(struct buf *lines, cJSON *json, const struct group *group, const char *fact,
                        enum waste waste)
{
    struct buf text = {0};

    group_write_nodes(&text, group, FOLD_BYTES);
    buf_printf(&text, ": %s; %s", fact, wordings[waste].remedy);
    buf_printf(lines, "%s\n", buf_text(&text));
    cJSON *finding = json_set_object(json, NULL);
    json_set_text(finding, "kind", wordings[waste].name);
    json_set_text(finding, "text", buf_text(&text));
    buf_truncate(&text, 0);
    group_write_nodes(&text, group, 0);
    json_set_text(finding, "nodes", buf_text(&text));
    buf_free(&text);
}

/*
 * Nodes with the same words share a line. Where that leaves many lines, one example stands for all.
 */
void findings_write(struct buf *lines, cJSON *json, const struct overview *all, const bool *chosen,
                    enum waste waste)
{
    struct position *positions = calloc(all->count + 1, sizeof *positions);
    struct buf fact = {0};
    size_t count = 0;
    size_t group_count;

    for (size_t i = 0; positions && i < all->count; i++) {
        if (!chosen[i])
            continue;
        buf_truncate(&fact, 0);
        write_fact(&fact, all, &all->nodes[i].look, waste);
        positions[count++] = (struct position){.rank = (uint32_t)i,
                                               .node = all->nodes[i].name,
                                               .key = text_hash(buf_text(&fact), fact.len)};
    }
    struct group *groups = groups_make(positions, count, &group_count);
    for (size_t i = 0; i < group_count; i++) {
        const struct seen_node *example = &all->nodes[groups[i].first->rank];
        buf_truncate(&fact, 0);
        if (group_count > LINES_MAX)
            buf_printf(&fact, "%s; for example on %s, ", wordings[waste].in_short, example->name);
        write_fact(&fact, all, &example->look, waste);
        if (group_count > LINES_MAX) {
            write_group(lines, json, &(struct group){positions, count}, buf_text(&fact), waste);
            break;
        }
        write_group(lines, json, &groups[i], buf_text(&fact), waste);
    }
    buf_free(&fact);
    free(groups);
    free(positions);
}
