#include "plan/gpu.h"

#include <string.h>

#include "util/env.h"
#include "util/text.h"

/* Without flags in gres.conf Slurm sets several. PyTorch calls AMD's GPUs "cuda" too. */
static const struct {
    const char *variable;
    const char *kind;
} vendors[] = {
    {"CUDA_VISIBLE_DEVICES", "cuda"},
    {"HIP_VISIBLE_DEVICES", "cuda"},
    {"ROCR_VISIBLE_DEVICES", "cuda"},
    {"ZE_AFFINITY_MASK", "xpu"},
};

struct gpus gpus_read(char *const *env, const struct gpus *step)
{
    struct gpus gpus = {.ids = "", .kind = "cpu"};

    for (size_t i = 0; i < COUNT_OF(vendors); i++) {
        const char *ids = env_get(env, vendors[i].variable);
        if (!ids)
            continue;
        /* The usual ways to say "none". */
        if (!*ids || *ids == '-' || strcmp(ids, "NoDevFiles") == 0)
            return gpus;
        return (struct gpus){.ids = ids, .kind = vendors[i].kind, .count = text_count_fields(ids)};
    }
    /* --gpu-bind=none can unset the variable of a task that has GPUs. */
    if (step && step->count) {
        gpus = *step;
        gpus.unfiltered = true;
    }
    return gpus;
}

static uint32_t id_as_index(const char *ids, uint32_t position)
{
    char id[16];
    uint32_t index = position;

    for (uint32_t i = 0; i < position; i++)
        ids += strcspn(ids, ",") + 1;
    TEXT_COPY(id, ids);
    id[strcspn(id, ",")] = '\0';
    text_to_u32(id, 0, UINT16_MAX, &index);
    return index;
}

uint32_t gpus_pick(const struct gpus *gpus, const struct gpu_share *share)
{
    /* Device cgroups renumber each task's GPUs from 0, so equal ids need not mean sharing. */
    bool own = (uint64_t)gpus->count * share->tasks <= share->step_gpus;
    uint32_t position = own ? 0 : share->turn % gpus->count;

    return gpus->unfiltered ? id_as_index(gpus->ids, position) : position;
}
