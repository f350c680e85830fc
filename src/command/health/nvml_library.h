/*
 * NVIDIA's library. The names and numbers here are those of its stable interface, so we build
 * without its header. A broken driver can hang or crash the caller, so use it in a child process.
 */
#ifndef IDR_HEALTH_NVML_LIBRARY_H
#define IDR_HEALTH_NVML_LIBRARY_H

#include <stddef.h>

#include "plan/gpu.h"
#include "util/buf.h"

enum {
    NVML_SUCCESS = 0,
    NVML_NOT_FOUND = 6,
    NVML_NO_LIBRARY = 12,
    NVML_GPU_IS_LOST = 15,
    NVML_RESET_REQUIRED = 16,
    NVML_UNKNOWN = 999
};

struct nvml_field {
    unsigned id;
    unsigned scope;
    long long timestamp;
    long long latency;
    int type;
    int result;
    union {
        unsigned narrow;
        unsigned long long wide;
    } value;
};

struct nvml_pci {
    char short_bus_id[16];
    unsigned domain;
    unsigned bus;
    unsigned device;
    unsigned ids[2];
    char bus_id[32];
};

struct nvml_utilization {
    unsigned gpu;
    unsigned memory;
};

struct nvml_memory {
    unsigned long long total;
    unsigned long long free;
    unsigned long long used; /* with what the driver has set aside */
};

struct nvml_memory_v2 {
    unsigned version;
    unsigned long long total;
    unsigned long long reserved;
    unsigned long long free;
    unsigned long long used;
};

/* An old driver lacks some of these. */
struct nvml {
    unsigned count; /* of the GPUs that it sees */
    int (*get_by_index)(unsigned index, void **device);
    int (*get_by_uuid)(const char *uuid, void **device);
    int (*get_pci)(void *device, struct nvml_pci *pci);
    int (*get_minor)(void *device, unsigned *minor);
    int (*get_fields)(void *device, int count, struct nvml_field *fields);
    int (*get_utilization)(void *device, struct nvml_utilization *utilization);
    int (*get_memory)(void *device, struct nvml_memory *memory);
    int (*get_memory_v2)(void *device, struct nvml_memory_v2 *memory);
    int (*get_clock)(void *device, int type, unsigned *megahertz);
    int (*get_reasons)(void *device, unsigned long long *reasons);
    int (*get_energy)(void *device, unsigned long long *millijoules);
};

/*
 * Loads it from the LD_LIBRARY_PATH in `env`, or else from the system's folders. Returns its
 * result.
 */
int nvml_open(struct nvml *nvml, char *const *env);

/*
 * The GPU at `position` of `gpus`, which is below both counts. `id` gets the name that NVML knows.
 */
int nvml_find(const struct nvml *nvml, const struct gpus *gpus, uint32_t position,
              char id[GPU_ID_SIZE], void **device);

/* Our lines name a GPU by these two, as in "GPU 3 (0000:9b:00.0)". An address is 0 if unknown. */
uint32_t nvml_find_number(const struct nvml *nvml, const struct gpus *gpus, uint32_t position,
                          void *device);
uint32_t nvml_pack_address(const struct nvml_pci *pci);
void nvml_write_address(struct buf *out, uint32_t address);

/* The value of a field that has been read. */
unsigned long long nvml_field_value(const struct nvml_field *field);

#endif
