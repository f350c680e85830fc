/* What is known about one task: the closed list that templates draw from. */
#ifndef IDR_PLAN_FACTS_H
#define IDR_PLAN_FACTS_H

#include <stdbool.h>
#include <stdint.h>

#include "plan/gpu.h"
#include "util/buf.h"
#include "util/limits.h"

/* What the tasks of a node have in common. Plain data, since they share it in memory. */
struct world {
    uint32_t node_rank;
    uint32_t num_nodes; /* 0 if the launcher does not tell; node_rank is then unknown too */
    uint32_t master_port;
    uint32_t port_count; /* reserved, from master_port up */
    char master_addr[HOST_SIZE];
    /* This node on the step's network. "" where a program needs no telling. */
    char node_addr[IP_SIZE];
    char interface[INTERFACE_SETTING_SIZE];
    char gloo_interface[INTERFACE_SETTING_SIZE];
    char nccl_interface[INTERFACE_SETTING_SIZE + 1];
};

/* Strings are borrowed. NULL means that the fact is absent. */
struct facts {
    /* The task knows these by itself. */
    uint32_t rank;
    uint32_t world_size;
    uint32_t local_rank;
    uint32_t local_world_size;
    uint32_t cpus;
    uint32_t job_id;
    uint32_t step_id;
    uint32_t attempt;
    bool has_restarts;
    bool follows_checkpoints;
    const char *checkpoint;
    bool needs_prompt_output;    /* watch may end the step for want of output */
    bool launcher_has_own_world; /* its arguments describe another world than the step */
    struct gpus gpus;
    const char *hostname;
    const char *node_name;
    const char *python_dir;
    const char *settings; /* with their origins, for the marker */
    char *const *env;
    /* These come from the other tasks and nodes. */
    uint32_t gpu_position; /* in `gpus` */
    struct world world;
    const char *nodelist;
};

struct fact_info {
    const char *name;
    const char *help;
};

/* Fact `index`, or NULL past the last. */
const struct fact_info *facts_describe(size_t index);

/* The index of a lower-case name, or -1. */
int facts_find(const char *name);

/* Appends the value of fact `index`. Returns false if it is absent. */
bool facts_write(struct buf *out, const struct facts *facts, size_t index);

#endif
