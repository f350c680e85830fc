/* Which GPUs a task sees. */
#ifndef IDR_PLAN_GPU_H
#define IDR_PLAN_GPU_H

#include <stdbool.h>
#include <stdint.h>

#include "util/limits.h"

struct gpus {
    char ids[GPU_IDS_SIZE]; /* comma-separated numbers or UUIDs; "" with none */
    const char *kind;       /* PyTorch's device type */
    uint32_t count;
    bool unfiltered; /* no variable hides the node's other GPUs, so an id is a device index */
};

/* The variables that choose GPUs, ending with NULL. */
extern const char *const gpu_variables[];

/* What PyTorch would see. Where nothing says, that is `step`, the step's GPUs here, or NULL. */
struct gpus gpus_read(char *const *env, const struct gpus *step);

/*
 * The step's GPUs on this node, from its environment before Slurm binds the tasks. Opens no file.
 */
struct gpus gpus_read_step(char *const *env);

/* GPUs 0 to count - 1. */
struct gpus gpus_numbered(uint32_t count);

/* How many NVIDIA devices this process may open. */
uint32_t gpus_count_devices(void);

/* Whether a device cgroup hides all but a task's `count` GPUs, which numbers those from 0. */
bool gpus_are_renumbered(uint32_t count);

/* Copies the id at `position`, which is below gpus->count. */
void gpus_get_id(char *id, size_t size, const struct gpus *gpus, uint32_t position);

/* The position of an id, or -1. */
int gpus_find(const struct gpus *gpus, const char *id);

/* PyTorch's index for the GPU at `position`. */
uint32_t gpus_device_index(const struct gpus *gpus, uint32_t position);

#endif
