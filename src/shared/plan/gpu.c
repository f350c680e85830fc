#include "plan/gpu.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/env.h"
#include "util/file.h"
#include "util/text.h"

enum { CUDA, HIP, ROCR, ZE, VARIABLE_COUNT };

const char *const gpu_variables[] = {[CUDA] = "CUDA_VISIBLE_DEVICES",
                                     [HIP] = "HIP_VISIBLE_DEVICES",
                                     [ROCR] = "ROCR_VISIBLE_DEVICES",
                                     [ZE] = "ZE_AFFINITY_MASK",
                                     NULL};

enum vendor { UNKNOWN, NVIDIA, AMD, INTEL };

/* Only for a choice between variables: without flags in gres.conf Slurm sets every vendor's. */
static enum vendor vendor_by_driver(void)
{
    /* AMD's and NVIDIA's GPUs have render devices too, so Intel comes last. */
    static const char *const files[] = {
        [NVIDIA] = "/dev/nvidiactl", [AMD] = "/dev/kfd", [INTEL] = "/dev/dri/renderD128"};

    for (enum vendor vendor = NVIDIA; vendor <= INTEL; vendor++)
        if (access(files[vendor], F_OK) == 0)
            return vendor;
    return UNKNOWN;
}

static struct gpus from_list(const char *ids, const char *kind)
{
    struct gpus gpus = {.kind = "cpu"};

    /* The usual ways to say "none". */
    if (!*ids || *ids == '-' || strcmp(ids, "NoDevFiles") == 0)
        return gpus;
    TEXT_COPY(gpus.ids, ids);
    gpus.kind = kind;
    gpus.count = text_count_fields(gpus.ids);
    return gpus;
}

static void append(struct gpus *gpus, const char *id)
{
    size_t len = strlen(gpus->ids);

    if (len + strlen(id) + 2 > sizeof gpus->ids)
        return;
    if (gpus->count++)
        gpus->ids[len++] = ',';
    text_copy(gpus->ids + len, sizeof gpus->ids - len, id);
    gpus->kind = "cuda";
}

/* HIP's list indexes into ROCR's, and ends at its first invalid entry. */
static struct gpus from_hip(const char *hip_list, const char *rocr_list)
{
    const struct gpus hip = from_list(hip_list, "cuda");
    const struct gpus rocr = from_list(rocr_list, "cuda");
    struct gpus gpus = {.kind = "cpu"};
    char id[GPU_ID_SIZE];
    uint32_t index;

    for (uint32_t i = 0; i < hip.count && rocr.count; i++) {
        gpus_get_id(id, sizeof id, &hip, i);
        if (!text_to_u32(id, 0, rocr.count - 1, &index))
            break;
        gpus_get_id(id, sizeof id, &rocr, index);
        append(&gpus, id);
    }
    return gpus;
}

/* Returns false if no variable is set. PyTorch calls AMD's GPUs "cuda" too. */
static bool read_variables(struct gpus *gpus, char *const *env, bool ask_driver)
{
    const char *values[VARIABLE_COUNT];
    int first = VARIABLE_COUNT;
    int set = 0;

    for (int i = VARIABLE_COUNT - 1; i >= 0; i--) {
        values[i] = env_get(env, gpu_variables[i]);
        set += values[i] != NULL;
        if (values[i])
            first = i;
    }
    if (!set)
        return false;
    enum vendor vendor = set > 1 && ask_driver ? vendor_by_driver() : UNKNOWN;
    if (vendor == INTEL && values[ZE])
        first = ZE;
    else if (vendor != NVIDIA && values[HIP] && (vendor == AMD || values[ROCR]))
        first = HIP;
    else if (vendor == AMD && values[ROCR])
        first = ROCR;
    if (first == HIP && values[ROCR])
        *gpus = from_hip(values[HIP], values[ROCR]);
    else
        *gpus = from_list(values[first], first == ZE ? "xpu" : "cuda");
    return true;
}

uint32_t gpus_count_devices(void)
{
    glob_t found = {0};
    uint32_t count = 0;

    /* A device cgroup answers access() as it would open(). */
    if (glob("/dev/nvidia[0-9]*", 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            count += access(found.gl_pathv[i], R_OK) == 0;
    globfree(&found);
    return count;
}

bool gpus_are_renumbered(uint32_t count)
{
    uint32_t devices = gpus_count_devices();
    struct buf bytes = {0};

    if (devices)
        return devices <= count;
    bool confined = strstr(file_read_kernel(&bytes, "/proc/self/cgroup"), "/step_");
    buf_free(&bytes);
    return confined;
}

/* With Flags=no_gpu_env only Slurm's own variable names the GPUs. */
static struct gpus from_slurm(char *const *env)
{
    return from_list(env_get_or(env, "SLURM_STEP_GPUS", ""), "cuda");
}

struct gpus gpus_read(char *const *env, const struct gpus *step)
{
    struct gpus gpus;

    if (read_variables(&gpus, env, true))
        return gpus;
    gpus = from_slurm(env);
    if (gpus.count && gpus_are_renumbered(gpus.count))
        gpus = gpus_numbered(gpus.count);
    /* --gpu-bind=none can unset every variable of a task that has GPUs. */
    if (!gpus.count && step && step->count)
        gpus = *step;
    if (gpus.count && vendor_by_driver() == INTEL)
        gpus.kind = "xpu";
    gpus.unfiltered = true;
    return gpus;
}

struct gpus gpus_read_step(char *const *env)
{
    struct gpus gpus;

    if (read_variables(&gpus, env, false))
        return gpus;
    return from_slurm(env);
}

struct gpus gpus_numbered(uint32_t count)
{
    struct gpus gpus = {.kind = "cpu"};
    char id[16];

    for (uint32_t i = 0; i < count && i < GPU_IDS_SIZE; i++) {
        snprintf(id, sizeof id, "%u", i);
        append(&gpus, id);
    }
    return gpus;
}

void gpus_get_id(char *id, size_t size, const struct gpus *gpus, uint32_t position)
{
    const char *at = gpus->ids;

    for (uint32_t i = 0; i < position; i++)
        at += strcspn(at, ",") + 1;
    text_copy(id, size, at);
    id[strcspn(id, ",")] = '\0';
}

int gpus_find(const struct gpus *gpus, const char *id)
{
    const char *at = gpus->ids;

    for (uint32_t i = 0; i < gpus->count; i++) {
        size_t len = strcspn(at, ",");
        if (len == strlen(id) && strncmp(at, id, len) == 0)
            return (int)i;
        at += len + 1;
    }
    return -1;
}

uint32_t gpus_device_index(const struct gpus *gpus, uint32_t position)
{
    char id[GPU_ID_SIZE];
    uint32_t index = position;

    if (gpus->unfiltered && gpus->count) {
        gpus_get_id(id, sizeof id, gpus, position);
        text_to_u32(id, 0, UINT16_MAX, &index);
    }
    return index;
}
