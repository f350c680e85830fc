/* How much work NVIDIA's GPUs do, and how fast. */
#ifndef IDR_HEALTH_GPU_USE_H
#define IDR_HEALTH_GPU_USE_H

#include "health/nvml_library.h"

#define GPU_USES_MAX 16U

enum gpu_known { KNOWS_BUSY = 1, KNOWS_MEMORY = 2, KNOWS_ENERGY = 4 };

/* NVML's reasons for a low clock, as far as they are faults. A power cap under load is none. */
enum { SLOWED_BY_HEAT = 0x20 | 0x40, SLOWED_BY_HARDWARE = 0x8 | 0x80 };

struct gpu_use {
    uint32_t number;  /* on its node */
    uint32_t address; /* on the PCI bus, or 0 */
    uint32_t known;
    uint32_t busy; /* in percent, rounded up */
    uint32_t used_mb;
    uint32_t total_mb;
    uint32_t megahertz; /* 0 if unknown */
    uint32_t reasons;
    uint32_t joules; /* since some moment */
};

struct gpu_uses {
    uint32_t count;
    struct gpu_use items[GPU_USES_MAX];
};

#define SLOWDOWN_COUNTERS 3

/* NVML's counts of the time for which each GPU was slowed, as last read. Start from {0}. */
struct slowdowns {
    struct slowdown {
        int64_t time;
        uint64_t ms[SLOWDOWN_COUNTERS];
    } items[GPU_USES_MAX];
};

/* Watches them for that long. They are in the order of `gpus`; under MIG there are none. */
void gpu_uses_read(struct gpu_uses *uses, struct slowdowns *slowdowns, const struct nvml *nvml,
                   const struct gpus *gpus, int milliseconds);

#endif
