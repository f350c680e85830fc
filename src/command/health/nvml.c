#include "health/nvml.h"

#include <stdio.h>
#include <string.h>

#include "health/nvml_library.h"
#include "util/env.h"
#include "util/text.h"

enum { FIELD_REMAP_PENDING = 144, FIELD_REMAP_FAILED = 145, FIELD_RECOVERY_ACTION = 230 };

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

/* Any other failure, such as "not supported" or "no permission", says nothing about the GPU. */
static struct condition judge_result(int result)
{
    if (result == NVML_GPU_IS_LOST)
        return (struct condition){HEALTH_BAD, "is lost"};
    if (result == NVML_RESET_REQUIRED)
        return (struct condition){HEALTH_BAD, "needs a reset"};
    return (struct condition){HEALTH_UNKNOWN, ""};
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
            if (signs[i].field == field->id && nvml_field_value(field) == signs[i].value)
                return signs[i].condition;
    }
    return (struct condition){HEALTH_GOOD, ""};
}

static struct health_answer read_gpu(const struct nvml *nvml, const struct gpus *gpus,
                                     uint32_t position)
{
    struct health_answer answer = {0};
    struct nvml_pci pci = {0};
    struct buf name = {0};
    void *device = NULL;
    char id[GPU_ID_SIZE];
    int result = nvml_find(nvml, gpus, position, id, &device);

    struct condition condition = judge_result(result);
    /* This is how a GPU that has fallen off the bus often shows. */
    if (result == NVML_UNKNOWN)
        condition = (struct condition){HEALTH_BAD, "cannot be reached (NVML: unknown error)"};
    if (result == NVML_SUCCESS && nvml->get_pci)
        condition = judge_result(nvml->get_pci(device, &pci));
    /* A GPU that cannot be reached has only the name by which we have asked for it. */
    if (result == NVML_SUCCESS)
        buf_printf(&name, "%u", nvml_find_number(nvml, gpus, position, device));
    else
        buf_printf(&name, "%.48s", id);
    nvml_write_address(&name, nvml_pack_address(&pci));
    if (result == NVML_SUCCESS && nvml->get_fields && condition.state != HEALTH_BAD)
        condition = read_fields(nvml, device);
    answer.state = condition.state;
    if (*condition.words)
        snprintf(answer.text, sizeof answer.text, "GPU %s %s", buf_text(&name), condition.words);
    buf_free(&name);
    return answer;
}

struct health_answer nvml_read(const struct gpus *gpus, uint32_t bound, char *const *env)
{
    struct health_answer worst = {0};
    struct nvml nvml;
    int result = nvml_open(&nvml, env);

    if (result != NVML_SUCCESS) {
        worst.state = judge_result(result).state;
        if (worst.state == HEALTH_BAD)
            snprintf(worst.text, sizeof worst.text, "a GPU %s", judge_result(result).words);
        return worst;
    }
    /* A user may name GPUs that do not exist, and the instances of MIG are parts of one GPU. */
    bool knows_count = env_get(env, "SLURM_STEP_GPUS") && !strstr(gpus->ids, "MIG");
    if (knows_count && nvml.count < gpus->count && nvml.count != bound) {
        worst.state = HEALTH_BAD;
        snprintf(worst.text, sizeof worst.text, "NVML finds only %u of the step's %u GPUs",
                 nvml.count, gpus->count);
        return worst;
    }
    for (uint32_t i = 0; i < nvml.count && i < gpus->count; i++) {
        const struct health_answer answer = read_gpu(&nvml, gpus, i);
        if (answer.state > worst.state)
            worst = answer;
    }
    return worst;
}
