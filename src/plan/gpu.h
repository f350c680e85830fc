/* Which GPUs a task sees, and which of them it should take. */
#ifndef IDR_PLAN_GPU_H
#define IDR_PLAN_GPU_H

#include <stdbool.h>
#include <stdint.h>

struct gpus {
    const char *ids;  /* comma-separated numbers or UUIDs; "" with none */
    const char *kind; /* PyTorch's device type */
    uint32_t count;
    bool unfiltered; /* no variable hides the node's other GPUs, so an id is a device index */
};

/*
 * Reads the vendor's variable; the result points into `env`. Where none is set, the task has the
 * GPUs of `step` (its step's on this node), which may be NULL.
 */
struct gpus gpus_read(char *const *env, const struct gpus *step);

/* How the tasks of a node divide its GPUs. */
struct gpu_share {
    uint32_t tasks;     /* on the node */
    uint32_t step_gpus; /* on the node */
    uint32_t turn;      /* how many lower local ranks see the same ids as this task */
};

/* A device index that is valid for the task. `gpus` must not be empty. */
uint32_t gpus_pick(const struct gpus *gpus, const struct gpu_share *share);

#endif
