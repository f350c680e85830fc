#include "health/gpu_use.h"

#include <poll.h>
#include <string.h>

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
        use->address = pci.domain << 16 | pci.bus << 8 | pci.device;
    if (nvml->get_clock && nvml->get_clock(device, CLOCK_SM, &number) == NVML_SUCCESS)
        use->megahertz = number;
    if (nvml->get_reasons && nvml->get_reasons(device, &wide) == NVML_SUCCESS)
        use->reasons = (uint32_t)wide;
    if (nvml->get_energy && nvml->get_energy(device, &wide) == NVML_SUCCESS) {
        use->known |= KNOWS_ENERGY;
        use->joules = (uint32_t)(wide / 1000);
    }
}

/* Behind a device cgroup only the number of its device file tells a GPU from those of other tasks.
 */
static uint32_t find_number(const struct nvml *nvml, void *device, const char *id,
                            uint32_t fallback, bool is_renumbered)
{
    uint32_t number = fallback;
    bool has_number = text_to_u32(id, 0, UINT32_MAX, &number);

    if ((is_renumbered || !has_number) && nvml->get_minor)
        nvml->get_minor(device, &number);
    return number;
}

void gpu_uses_read(struct gpu_uses *uses, const struct nvml *nvml, const struct gpus *gpus,
                   int milliseconds)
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
        uses->items[i].number = find_number(nvml, devices[i], id, i, nvml->count <= gpus->count);
        read_state(&uses->items[i], nvml, devices[i]);
    }
    for (int round = 0; round < SAMPLES && nvml->get_utilization; round++) {
        struct nvml_utilization utilization;
        poll(NULL, 0, round ? milliseconds / SAMPLES : 0);
        for (uint32_t i = 0; i < uses->count; i++) {
            if (!devices[i] || nvml->get_utilization(devices[i], &utilization) != NVML_SUCCESS)
                continue;
            uses->items[i].busy += utilization.gpu;
            samples[i]++;
        }
    }
    for (uint32_t i = 0; i < uses->count; i++) {
        if (!samples[i])
            continue;
        uses->items[i].known |= KNOWS_BUSY;
        uses->items[i].busy = (uses->items[i].busy + samples[i] - 1) / samples[i];
    }
}
