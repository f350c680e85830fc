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
    uint32_t num_nodes;
    uint32_t master_port;
    uint32_t port_count; /* reserved, from master_port up */
    char master_addr[HOST_SIZE];
    char gloo_interface[INTERFACE_SIZE]; /* "" where Gloo needs no help */
};

/* Strings are borrowed. NULL means that the fact is absent. */
struct facts {
    uint32_t rank;
    uint32_t world_size;
    uint32_t local_rank;
    uint32_t local_world_size;
    uint32_t cpus;
    uint32_t job_id;
    uint32_t step_id;
    uint32_t device_index;
    struct gpus gpus;
    struct world world;
    const char *nodelist;
    const char *hostname;
    const char *node_name;
    const char *interface;
    const char *python_dir;
    char *const *env;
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

/* Reads rank, world size, node name and ids from what Slurm sets for a task. */
int facts_read_slurm(struct facts *facts, char *const *env, struct error *err);

/* Slurm's special steps (batch, extern, interactive) have ids above this. */
#define STEP_ID_MAX 0xfffffff0U

#endif
