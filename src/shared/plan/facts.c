#include "plan/facts.h"

#include <stddef.h>
#include <string.h>

#include "util/env.h"
#include "util/text.h"

struct fact {
    struct fact_info info;
    bool (*write)(struct buf *out, const struct facts *facts, const struct fact *fact);
    size_t offset;
};

static bool add_text(struct buf *out, const char *text)
{
    if (text)
        buf_puts(out, text);
    return text != NULL;
}

static const void *field(const struct facts *facts, const struct fact *fact)
{
    return (const char *)facts + fact->offset;
}

static bool write_number(struct buf *out, const struct facts *facts, const struct fact *fact)
{
    buf_printf(out, "%u", *(const uint32_t *)field(facts, fact));
    return true;
}

static bool write_pointer(struct buf *out, const struct facts *facts, const struct fact *fact)
{
    return add_text(out, *(const char *const *)field(facts, fact));
}

static bool write_array(struct buf *out, const struct facts *facts, const struct fact *fact)
{
    const char *text = field(facts, fact);

    return add_text(out, *text ? text : NULL);
}

/* For a fact that is the task's own variable of the same name. */
static bool write_variable(struct buf *out, const struct facts *facts, const struct fact *fact)
{
    char name[VARIABLE_NAME_SIZE];

    TEXT_COPY(name, fact->info.name);
    for (char *c = name; *c; c++)
        *c = (char)(*c == '_' ? *c : *c - 'a' + 'A');
    return add_text(out, env_get(facts->env, name));
}

static bool write_is_master(struct buf *out, const struct facts *facts, const struct fact *fact)
{
    (void)fact;
    return add_text(out, facts->rank == 0 ? "1" : "0");
}

static bool write_master_host(struct buf *out, const struct facts *facts, const struct fact *fact)
{
    const char *addr = facts->world.master_addr;

    (void)fact;
    buf_printf(out, strchr(addr, ':') ? "[%s]" : "%s", addr);
    return true;
}

static bool write_spare_port(struct buf *out, const struct facts *facts, const struct fact *fact)
{
    (void)fact;
    buf_printf(out, "%u", facts->world.master_port + facts->world.port_count - 1);
    return true;
}

static bool write_device_index(struct buf *out, const struct facts *facts, const struct fact *fact)
{
    (void)fact;
    if (facts->gpus.count)
        buf_printf(out, "%u", gpus_device_index(&facts->gpus, facts->gpu_position));
    return facts->gpus.count;
}

static bool write_device(struct buf *out, const struct facts *facts, const struct fact *fact)
{
    if (!facts->gpus.count)
        return add_text(out, "cpu");
    buf_printf(out, "%s:", facts->gpus.kind);
    return write_device_index(out, facts, fact);
}

static bool write_gpu_ids(struct buf *out, const struct facts *facts, const struct fact *fact)
{
    (void)fact;
    return add_text(out, facts->gpus.ids);
}

static bool write_node_number(struct buf *out, const struct facts *facts, const struct fact *fact)
{
    return facts->world.num_nodes && write_number(out, facts, fact);
}

static bool write_user(struct buf *out, const struct facts *facts, const struct fact *fact)
{
    (void)fact;
    return add_text(out, env_get_or(facts->env, "SLURM_JOB_USER", env_get(facts->env, "USER")));
}

static bool write_array_job(struct buf *out, const struct facts *facts, const struct fact *fact)
{
    (void)fact;
    return add_text(out, env_get(facts->env, "SLURM_ARRAY_JOB_ID"));
}

static bool write_array_task(struct buf *out, const struct facts *facts, const struct fact *fact)
{
    (void)fact;
    return add_text(out, env_get(facts->env, "SLURM_ARRAY_TASK_ID"));
}

static bool write_restarts(struct buf *out, const struct facts *facts, const struct fact *fact)
{
    (void)fact;
    return add_text(out, env_get_or(facts->env, "SLURM_RESTART_COUNT", "0"));
}

#define AT(member) offsetof(struct facts, member)

static const struct fact table[] = {
    {{"rank", "the task's rank in the step"}, write_number, AT(rank)},
    {{"world_size", "tasks in the step"}, write_number, AT(world_size)},
    {{"local_rank", "the task's rank on its node"}, write_number, AT(local_rank)},
    {{"local_world_size", "tasks on this node"}, write_number, AT(local_world_size)},
    {{"node_rank", "this node's place, by lowest rank"}, write_node_number, AT(world.node_rank)},
    {{"num_nodes", "nodes in the step"}, write_node_number, AT(world.num_nodes)},
    {{"master_addr", "the address of rank 0's node"}, write_array, AT(world.master_addr)},
    {{"master_host", "master_addr, in brackets if it is IPv6"}, write_master_host, 0},
    {{"master_port", "the first reserved port"}, write_number, AT(world.master_port)},
    {{"spare_port", "the last reserved port"}, write_spare_port, 0},
    {{"nodelist", "node names in node_rank order"}, write_pointer, AT(nodelist)},
    {{"is_master", "1 in rank 0, else 0"}, write_is_master, 0},
    {{"hostname", "this node's host name"}, write_pointer, AT(hostname)},
    {{"node_name", "this node's name in Slurm"}, write_pointer, AT(node_name)},
    {{"job_id", "Slurm's job id"}, write_number, AT(job_id)},
    {{"step_id", "Slurm's step id"}, write_number, AT(step_id)},
    {{"cpus", "the task's CPUs"}, write_number, AT(cpus)},
    {{"gpu_ids", "the task's GPUs as it sees them"}, write_gpu_ids, 0},
    {{"device", "cuda:N, xpu:N or cpu"}, write_device, 0},
    {{"device_index", "the N of device"}, write_device_index, 0},
    {{"cuda_visible_devices", "the task's variable of that name"}, write_variable, 0},
    {{"rocr_visible_devices", "the task's variable of that name"}, write_variable, 0},
    {{"ze_affinity_mask", "the task's variable of that name"}, write_variable, 0},
    {{"interface", "this node's interface on the chosen network"},
     write_array,
     AT(world.interface)},
    {{"gloo_interface", "the interface that Gloo must be told"},
     write_array,
     AT(world.gloo_interface)},
    {{"python_dir", "the folder that holds the idr_torch module"}, write_pointer, AT(python_dir)},
    {{"nccl_interface", "the same interface, as NCCL must be told"},
     write_array,
     AT(world.nccl_interface)},
    {{"node_addr", "this node's address on the step's network"}, write_array, AT(world.node_addr)},
    {{"user", "the user's login name"}, write_user, 0},
    {{"array_job_id", "the id of the job array"}, write_array_job, 0},
    {{"array_task_id", "this job's index in its array"}, write_array_task, 0},
    {{"restart_count", "how often the job was requeued"}, write_restarts, 0},
    {{"attempt", "how often a run has started the program before"}, write_number, AT(attempt)},
    {{"checkpoint", "the match of checkpoint= that the program is given"},
     write_pointer,
     AT(checkpoint)},
};

const struct fact_info *facts_describe(size_t index)
{
    if (index < COUNT_OF(table))
        return &table[index].info;
    return NULL;
}

int facts_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (strcmp(table[i].info.name, name) == 0)
            return (int)i;
    return -1;
}

bool facts_write(struct buf *out, const struct facts *facts, size_t index)
{
    return table[index].write(out, facts, &table[index]);
}
