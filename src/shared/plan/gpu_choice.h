/* Which of its GPUs each task of a node takes, so that as few as possible share one. */
#ifndef IDR_PLAN_GPU_CHOICE_H
#define IDR_PLAN_GPU_CHOICE_H

#include "plan/gpu.h"

/* One task. The sets have a bit for each GPU of the node. Plain data, since tasks share it. */
struct gpu_choice {
    uint32_t count;    /* how many it sees */
    uint32_t position; /* the result: which of those it takes */
    uint64_t seen;     /* by their ids, which device cgroups may have renumbered */
    uint64_t bound;    /* by --gpu-bind; 0 if that does not tell */
};

/* The set that --gpu-bind gives a task, from Slurm's record of the option in `env`. */
uint64_t gpu_binding(char *const *env, uint32_t local_rank, uint32_t step_gpus);

struct gpu_choice gpu_choice_of(const struct gpus *own, const struct gpus *step, uint64_t bound);

/* For a task of which we know only how many GPUs it sees. */
struct gpu_choice gpu_choice_renumbered(uint32_t count, uint64_t bound);

struct gpu_usage {
    uint32_t tasks; /* that have a GPU */
    uint32_t used;  /* distinct GPUs that they take */
    bool unsure;    /* nothing tells which GPUs the tasks have in common */
};

/* Fills every position. */
struct gpu_usage gpu_choose(struct gpu_choice *tasks, uint32_t count, uint32_t step_gpus);

#endif
