/* The names and numbers here are those of NVML's stable interface, so we build without its header.
 */
#include "health/nvml.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "util/env.h"
#include "util/text.h"

#define LIBRARY "libnvidia-ml.so.1"

enum { NVML_SUCCESS = 0, NVML_GPU_IS_LOST = 15, NVML_RESET_REQUIRED = 16, NVML_UNKNOWN = 999 };
enum { FIELD_REMAP_PENDING = 144, FIELD_REMAP_FAILED = 145, FIELD_RECOVERY_ACTION = 230 };
enum { TYPE_UNSIGNED_INT = 1, TYPE_UNSIGNED_LONG, TYPE_UNSIGNED_LONG_LONG };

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

/* An old driver lacks some of these. */
struct nvml {
    int (*init)(void);
    int (*get_count)(unsigned *count);
    int (*get_by_index)(unsigned index, void **device);
    int (*get_by_uuid)(const char *uuid, void **device);
    int (*get_pci)(void *device, struct nvml_pci *pci);
    int (*get_fields)(void *device, int count, struct nvml_field *fields);
};

struct condition {
    enum health_state state;
    const char *words;
};

/*
 * Counts of ECC errors are not here, since they go back to when the driver was loaded. An error
 * that matters now shows as an action that recovers the GPU.
 */
static const struct {
    unsigned field;
    unsigned value;
    struct condition condition;
} signs[] = {
    {FIELD_RECOVERY_ACTION, 1, {HEALTH_BAD, "needs a reset"}},
    {FIELD_RECOVERY_ACTION, 2, {HEALTH_BAD, "needs a reboot"}},
    {FIELD_RECOVERY_ACTION, 4, {HEALTH_BAD, "needs a reset"}},
    {FIELD_RECOVERY_ACTION, 3, {HEALTH_NOTE, "asks for its peer-to-peer traffic to be drained"}},
    {FIELD_REMAP_FAILED, 1, {HEALTH_NOTE, "has at some time failed to remap a row of its memory"}},
    {FIELD_REMAP_PENDING, 1, {HEALTH_NOTE, "will remap a row of its memory at its next reset"}},
};

/* The loader read LD_LIBRARY_PATH when slurmstepd started, and that was not the job's. */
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

static bool load(struct nvml *nvml, char *const *env)
{
    void *library = open_library(env);

    if (!library)
        return false;
    *(void **)&nvml->init = dlsym(library, "nvmlInit_v2");
    *(void **)&nvml->get_count = dlsym(library, "nvmlDeviceGetCount_v2");
    *(void **)&nvml->get_by_index = dlsym(library, "nvmlDeviceGetHandleByIndex_v2");
    *(void **)&nvml->get_by_uuid = dlsym(library, "nvmlDeviceGetHandleByUUID");
    *(void **)&nvml->get_pci = dlsym(library, "nvmlDeviceGetPciInfo_v3");
    *(void **)&nvml->get_fields = dlsym(library, "nvmlDeviceGetFieldValues");
    return nvml->init && nvml->get_count && nvml->get_by_index;
}

/* Any other failure, such as "not supported" or "no permission", says nothing about the GPU. */
static struct condition judge_result(int result)
{
    if (result == NVML_GPU_IS_LOST)
        return (struct condition){HEALTH_BAD, "is lost"};
    if (result == NVML_RESET_REQUIRED)
        return (struct condition){HEALTH_BAD, "needs a reset"};
    return (struct condition){HEALTH_UNKNOWN, ""};
}

static bool has_value(const struct nvml_field *field, unsigned value)
{
    if (field->type == TYPE_UNSIGNED_LONG || field->type == TYPE_UNSIGNED_LONG_LONG)
        return field->value.wide == value;
    return field->value.narrow == value;
}

static struct condition read_fields(const struct nvml *nvml, void *device)
{
    struct nvml_field fields[] = {
        {.id = FIELD_RECOVERY_ACTION}, {.id = FIELD_REMAP_FAILED}, {.id = FIELD_REMAP_PENDING}};
    int result = nvml->get_fields(device, COUNT_OF(fields), fields);

    if (result != NVML_SUCCESS)
        return judge_result(result);
    for (const struct nvml_field *field = fields; field < fields + COUNT_OF(fields); field++) {
        if (judge_result(field->result).state == HEALTH_BAD)
            return judge_result(field->result);
        for (size_t i = 0; field->result == NVML_SUCCESS && i < COUNT_OF(signs); i++)
            if (signs[i].field == field->id && has_value(field, signs[i].value))
                return signs[i].condition;
    }
    return (struct condition){HEALTH_GOOD, ""};
}

/* `id` is an index or a UUID. */
static struct health_answer read_gpu(const struct nvml *nvml, const char *id)
{
    struct health_answer answer = {0};
    struct nvml_pci pci = {0};
    char address[32] = "";
    void *device = NULL;
    uint32_t index;
    int result;

    if (text_to_u32(id, 0, UINT32_MAX, &index))
        result = nvml->get_by_index(index, &device);
    else if (nvml->get_by_uuid)
        result = nvml->get_by_uuid(id, &device);
    else
        return answer;
    struct condition condition = judge_result(result);
    /* This is how a GPU that has fallen off the bus often shows. */
    if (result == NVML_UNKNOWN)
        condition = (struct condition){HEALTH_BAD, "cannot be reached (NVML: unknown error)"};
    if (result == NVML_SUCCESS && nvml->get_pci) {
        int pci_result = nvml->get_pci(device, &pci);
        condition = judge_result(pci_result);
        if (pci_result == NVML_SUCCESS)
            snprintf(address, sizeof address, " (%04x:%02x:%02x.0)", pci.domain, pci.bus,
                     pci.device);
    }
    if (result == NVML_SUCCESS && nvml->get_fields && condition.state != HEALTH_BAD)
        condition = read_fields(nvml, device);
    answer.state = condition.state;
    if (*condition.words)
        snprintf(answer.text, sizeof answer.text, "GPU %.48s%s %s", id, address, condition.words);
    return answer;
}

struct health_answer nvml_read(const struct gpus *gpus, uint32_t bound, char *const *env)
{
    struct health_answer worst = {0};
    struct nvml nvml;
    char id[GPU_ID_SIZE];
    unsigned count = 0;

    if (!load(&nvml, env))
        return worst;
    int result = nvml.init();
    if (result == NVML_SUCCESS)
        result = nvml.get_count(&count);
    if (result != NVML_SUCCESS) {
        worst.state = judge_result(result).state;
        if (worst.state == HEALTH_BAD)
            snprintf(worst.text, sizeof worst.text, "a GPU %s", judge_result(result).words);
        return worst;
    }
    /* A user may name GPUs that do not exist, and the instances of MIG are parts of one GPU. */
    bool knows_count = env_get(env, "SLURM_STEP_GPUS") && !strstr(gpus->ids, "MIG");
    if (knows_count && count < gpus->count && count != bound) {
        worst.state = HEALTH_BAD;
        snprintf(worst.text, sizeof worst.text, "NVML finds only %u of the step's %u GPUs", count,
                 gpus->count);
        return worst;
    }
    /*
     * A device cgroup hides the GPUs of other jobs, and NVML then numbers ours from 0. Without one,
     * NVML sees them all, and only those that Slurm has named are ours.
     */
    bool sees_others = count > gpus->count;
    for (uint32_t i = 0; i < count && i < gpus->count; i++) {
        if (sees_others)
            gpus_get_id(id, sizeof id, gpus, i);
        else
            snprintf(id, sizeof id, "%u", i);
        const struct health_answer answer = read_gpu(&nvml, id);
        if (answer.state > worst.state)
            worst = answer;
    }
    return worst;
}
