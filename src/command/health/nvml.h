/* Whether NVIDIA's GPUs are broken, by the word of their driver. */
#ifndef IDR_HEALTH_NVML_H
#define IDR_HEALTH_NVML_H

#include "health/health.h"
#include "plan/gpu.h"

/*
 * A device cgroup may hide all but the `bound` GPUs of the caller's task. Call it in a child
 * process.
 */
struct health_answer nvml_read(const struct gpus *gpus, uint32_t bound, char *const *env);

#endif
