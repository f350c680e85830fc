/* NVIDIA's GPUs, through the library of their driver. */
#ifndef IDR_HEALTH_NVML_H
#define IDR_HEALTH_NVML_H

#include "health/health.h"
#include "plan/gpu.h"

/*
 * Loads the library from the LD_LIBRARY_PATH in `env`, or else from the system's folders. A broken
 * driver can hang or crash the caller, so call this in a child process. A device cgroup may hide
 * all but the `bound` GPUs of the caller's task.
 */
struct health_answer nvml_read(const struct gpus *gpus, uint32_t bound, char *const *env);

#endif
