#include "health/gpu_use.h"

#include <poll.h>
#include <string.h>

#include "util/clock.h"
#include "util/text.h"

/* NVML's figure covers a sixth of a second on some GPUs, and a training step has pauses. */
#define SAMPLES 4
#define CLOCK_SM 1
#define MEMORY_VERSION ((unsigned)sizeof(struct nvml_memory_v2) | 2U << 24)

static void read_memory(struct gpu_use *use, const struct nvml *nvml, void *device)
{
    struct nvml_memory_v2 newer = {.version = MEMORY_VERSION};
    struct nvml_memory memory;

    if (nvml->get_memory_v2 && nvml->get_memory_v2(device, &newer) == NVML_SUCCESS)
        memory = (struct nvml_memory){.total = newer.total, .used = newer.used};
    else if (!nvml->get_memory || nvml->get_memory(device, &memory) != NVML_SUCCESS)
        return;
    use->known |= KNOWS_MEMORY;
    use->used_mb = (uint32_t)(memory.used / KIB / KIB);
    use->total_mb = (uint32_t)(memory.total / KIB / KIB);
}

static void read_state(struct gpu_use *use, const struct nvml *nvml, void *device)
{
    struct nvml_pci pci;
    unsigned long long wide;
    unsigned number;

    read_memory(use, nvml, device);
    if (nvml->get_pci && nvml->get_pci(device, &pci) == NVML_SUCCESS)
        use->address = nvml_pack_address(&pci);
    if (nvml->get_clock && nvml->get_clock(device, CLOCK_SM, &number) == NVML_SUCCESS)
        use->megahertz = number;
    if (nvml->get_energy && nvml->get_energy(device, &wide) == NVML_SUCCESS) {
        use->known |= KNOWS_ENERGY;
        use->joules = (uint32_t)(wide / 1000);
    }
}

/* A reason also shows for an instant when a clock changes, so it must be in every sample. */
static void keep_lasting_reasons(struct gpu_use *use, const struct nvml *nvml, void *device,
                                 bool is_first)
{
    unsigned long long reasons = 0;

    if (nvml->get_reasons)
        nvml->get_reasons(device, &reasons);
    use->reasons = (uint32_t)reasons & (is_first ? UINT32_MAX : use->reasons);
}

/* Returns the reasons that have slowed the GPU for a good part of the time since the last call. */
static uint32_t count_slowdowns(struct slowdown *before, const struct nvml *nvml, void *device)
{
    enum { FIRST_FIELD = 269, NS_PER_MS = 1000000, LEAST_PART = 10 };
    static const uint32_t reasons_by_field[SLOWDOWN_COUNTERS] = {0x20, 0x40, 0x80};
    struct nvml_field fields[SLOWDOWN_COUNTERS] = {
        {.id = FIRST_FIELD}, {.id = FIRST_FIELD + 1}, {.id = FIRST_FIELD + 2}};
    uint64_t span_ms = (uint64_t)(clock_now() - before->time);
    uint32_t reasons = 0;

    if (!nvml->get_fields || nvml->get_fields(device, SLOWDOWN_COUNTERS, fields) != NVML_SUCCESS)
        return 0;
    for (int i = 0; i < SLOWDOWN_COUNTERS; i++) {
        uint64_t ms =
            fields[i].result == NVML_SUCCESS ? nvml_field_value(&fields[i]) / NS_PER_MS : 0;
        if (before->time && ms > before->ms[i] + span_ms / LEAST_PART)
            reasons |= reasons_by_field[i];
        before->ms[i] = ms;
    }
    before->time = clock_now();
    return reasons;
}

void gpu_uses_read(struct gpu_uses *uses, struct slowdowns *slowdowns, const struct nvml *nvml,
                   const struct gpus *gpus, int milliseconds)
{
    void *devices[GPU_USES_MAX] = {0};
    uint32_t samples[GPU_USES_MAX] = {0};
    char id[GPU_ID_SIZE];

    *uses = (struct gpu_uses){0};
    while (uses->count < GPU_USES_MAX && uses->count < gpus->count && uses->count < nvml->count &&
           !strstr(gpus->ids, "MIG")) {
        uint32_t i = uses->count++;
        if (nvml_find(nvml, gpus, i, id, &devices[i]) != NVML_SUCCESS) {
            devices[i] = NULL;
            continue;
        }
        uses->items[i].number = nvml_find_number(nvml, gpus, i, devices[i]);
        read_state(&uses->items[i], nvml, devices[i]);
        if (!slowdowns->items[i].time)
            count_slowdowns(&slowdowns->items[i], nvml, devices[i]);
    }
    for (int round = 0; round < SAMPLES; round++) {
        struct nvml_utilization utilization;
        poll(NULL, 0, round ? milliseconds / SAMPLES : 0);
        for (uint32_t i = 0; i < uses->count; i++) {
            if (!devices[i])
                continue;
            keep_lasting_reasons(&uses->items[i], nvml, devices[i], round == 0);
            if (!nvml->get_utilization ||
                nvml->get_utilization(devices[i], &utilization) != NVML_SUCCESS)
                continue;
            uses->items[i].busy += utilization.gpu;
            samples[i]++;
        }
    }
    for (uint32_t i = 0; i < uses->count; i++) {
        if (devices[i])
            uses->items[i].reasons |= count_slowdowns(&slowdowns->items[i], nvml, devices[i]);
        if (!samples[i])
            continue;
        uses->items[i].known |= KNOWS_BUSY;
        uses->items[i].busy = (uses->items[i].busy + samples[i] - 1) / samples[i];
    }
}
