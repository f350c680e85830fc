#include "health/nvml_library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "util/env.h"
#include "util/text.h"

#define LIBRARY "libnvidia-ml.so.1"

/* A helper starts with no environment, so the loader has not read the job's LD_LIBRARY_PATH. */
static void *open_library(char *const *env)
{
    char path[PATH_MAX];

    for (const char *folders = env_get_or(env, "LD_LIBRARY_PATH", ""); *folders;) {
        size_t len = strcspn(folders, ":");
        snprintf(path, sizeof path, "%.*s/" LIBRARY, (int)len, folders);
        void *library = len ? dlopen(path, RTLD_LAZY) : NULL;
        if (library)
            return library;
        folders += len + (folders[len] == ':');
    }
    return dlopen(LIBRARY, RTLD_LAZY);
}

int nvml_open(struct nvml *nvml, char *const *env)
{
    void *library = open_library(env);
    int (*init)(void);
    int (*get_count)(unsigned *count);

    if (!library)
        return NVML_NO_LIBRARY;
    *(void **)&init = dlsym(library, "nvmlInit_v2");
    *(void **)&get_count = dlsym(library, "nvmlDeviceGetCount_v2");
    *(void **)&nvml->get_by_index = dlsym(library, "nvmlDeviceGetHandleByIndex_v2");
    *(void **)&nvml->get_by_uuid = dlsym(library, "nvmlDeviceGetHandleByUUID");
    *(void **)&nvml->get_pci = dlsym(library, "nvmlDeviceGetPciInfo_v3");
    *(void **)&nvml->get_minor = dlsym(library, "nvmlDeviceGetMinorNumber");
    *(void **)&nvml->get_fields = dlsym(library, "nvmlDeviceGetFieldValues");
    *(void **)&nvml->get_utilization = dlsym(library, "nvmlDeviceGetUtilizationRates");
    *(void **)&nvml->get_memory = dlsym(library, "nvmlDeviceGetMemoryInfo");
    *(void **)&nvml->get_memory_v2 = dlsym(library, "nvmlDeviceGetMemoryInfo_v2");
    *(void **)&nvml->get_clock = dlsym(library, "nvmlDeviceGetClockInfo");
    *(void **)&nvml->get_energy = dlsym(library, "nvmlDeviceGetTotalEnergyConsumption");
    /* Driver 535 has renamed this one. */
    *(void **)&nvml->get_reasons = dlsym(library, "nvmlDeviceGetCurrentClocksEventReasons");
    if (!nvml->get_reasons)
        *(void **)&nvml->get_reasons = dlsym(library, "nvmlDeviceGetCurrentClocksThrottleReasons");
    if (!init || !get_count || !nvml->get_by_index)
        return NVML_NO_LIBRARY;
    int result = init();
    if (result != NVML_SUCCESS)
        return result;
    return get_count(&nvml->count);
}

/*
 * A device cgroup hides the GPUs of other jobs, and NVML then numbers ours from 0. Without one,
 * NVML sees them all, and only those that Slurm has named are ours.
 */
int nvml_find(const struct nvml *nvml, const struct gpus *gpus, uint32_t position,
              char id[GPU_ID_SIZE], void **device)
{
    uint32_t index;

    if (nvml->count > gpus->count)
        gpus_get_id(id, GPU_ID_SIZE, gpus, position);
    else
        snprintf(id, GPU_ID_SIZE, "%u", position);
    if (text_to_u32(id, 0, UINT32_MAX, &index))
        return nvml->get_by_index(index, device);
    if (nvml->get_by_uuid)
        return nvml->get_by_uuid(id, device);
    return NVML_NOT_FOUND;
}

/*
 * Behind a device cgroup only the number of its device file tells a GPU from those of other tasks.
 */
uint32_t nvml_find_number(const struct nvml *nvml, const struct gpus *gpus, uint32_t position,
                          void *device)
{
    char id[GPU_ID_SIZE];
    uint32_t number = position;
    void *unused;

    nvml_find(nvml, gpus, position, id, &unused);
    bool has_number = text_to_u32(id, 0, UINT32_MAX, &number);
    if ((nvml->count <= gpus->count || !has_number) && device && nvml->get_minor)
        nvml->get_minor(device, &number);
    return number;
}

uint32_t nvml_pack_address(const struct nvml_pci *pci)
{
    return pci->domain << 16 | pci->bus << 8 | pci->device;
}

void nvml_write_address(struct buf *out, uint32_t address)
{
    if (address)
        buf_printf(out, " (%04x:%02x:%02x.0)", address >> 16, address >> 8 & 255, address & 255);
}

unsigned long long nvml_field_value(const struct nvml_field *field)
{
    enum { TYPE_UNSIGNED_LONG = 2, TYPE_UNSIGNED_LONG_LONG };

    if (field->type == TYPE_UNSIGNED_LONG || field->type == TYPE_UNSIGNED_LONG_LONG)
        return field->value.wide;
    return field->value.narrow;
}
