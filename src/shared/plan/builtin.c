#include "plan/builtin.h"

#include "util/text.h"

static bool steers_torchrun(const struct facts *facts)
{
    return !facts->launcher_has_own_world;
}

/* torchrun's c10d goes by host names, which other nodes may not resolve, or not to our network. */
static bool steers_c10d(const struct facts *facts)
{
    return steers_torchrun(facts) && facts->world.node_addr[0] &&
           (facts->world.num_nodes > 1 || facts->world.gloo_interface[0]);
}

/* Another task there could take the store's port first, and rank 0 would then fail. */
static bool is_on_c10d_host(const struct facts *facts)
{
    return steers_c10d(facts) && facts->world.num_nodes && facts->world.node_rank == 0;
}

static bool has_restarts(const struct facts *facts)
{
    return facts->has_restarts;
}

static bool follows_checkpoints(const struct facts *facts)
{
    return facts->follows_checkpoints;
}

static bool needs_prompt_output(const struct facts *facts)
{
    return facts->needs_prompt_output;
}

static const struct {
    struct rule rule;
    bool (*applies)(const struct facts *facts); /* NULL: always */
} builtin[] = {
    {{"RANK", RULE_SET, "{rank}", ""}, NULL},
    {{"WORLD_SIZE", RULE_SET, "{world_size}", ""}, NULL},
    {{"LOCAL_RANK", RULE_SET, "{local_rank}", ""}, NULL},
    {{"LOCAL_WORLD_SIZE", RULE_SET, "{local_world_size}", ""}, NULL},
    {{"GROUP_RANK", RULE_SET, "{node_rank}", ""}, NULL},
    {{"NODE_RANK", RULE_SET, "{node_rank}", ""}, NULL},
    {{"GROUP_WORLD_SIZE", RULE_SET, "{num_nodes}", ""}, NULL},
    {{"MASTER_ADDR", RULE_SET, "{master_addr}", ""}, NULL},
    {{"MASTER_PORT", RULE_SET, "{master_port}", ""}, NULL},
    {{"PET_NNODES", RULE_SET, "{world_size}", ""}, steers_torchrun},
    {{"PET_NODE_RANK", RULE_SET, "{rank}", ""}, steers_torchrun},
    {{"PET_MASTER_ADDR", RULE_SET, "{master_addr}", ""}, steers_torchrun},
    {{"PET_MASTER_PORT", RULE_SET, "{master_port}", ""}, steers_torchrun},
    {{NODELIST_VARIABLE, RULE_SET, "{nodelist}", ""}, NULL},
    {{"IDR_TORCH_IS_MASTER", RULE_SET, "{is_master}", ""}, NULL},
    {{"IDR_TORCH_HOSTNAME", RULE_SET, "{hostname}", ""}, NULL},
    {{"IDR_TORCH_CPUS", RULE_SET, "{cpus}", ""}, NULL},
    {{"IDR_TORCH_GPU_IDS", RULE_SET, "{gpu_ids}", ""}, NULL},
    {{"IDR_TORCH_DEVICE", RULE_SET, "{device}", ""}, NULL},
    {{"GLOO_SOCKET_IFNAME", RULE_DEFAULT, "{gloo_interface}", ""}, NULL},
    {{"NCCL_SOCKET_IFNAME", RULE_DEFAULT, "{nccl_interface}", ""}, NULL},
    {{"PET_LOCAL_ADDR", RULE_DEFAULT, "{node_addr}", ""}, steers_c10d},
    {{"PET_RDZV_CONF", RULE_DEFAULT, "is_host={is_master}", ""}, is_on_c10d_host},
    {{"IDR_TORCH_ATTEMPT", RULE_SET, "{attempt}", ""}, has_restarts},
    {{"IDR_TORCH_CHECKPOINT", RULE_SET, "{checkpoint}", ""}, follows_checkpoints},
    {{"PYTHONUNBUFFERED", RULE_DEFAULT, "1", ""}, needs_prompt_output},
};

const struct rule *builtin_rule(size_t index)
{
    if (index < COUNT_OF(builtin))
        return &builtin[index].rule;
    return NULL;
}

bool builtin_applies(size_t index, const struct facts *facts)
{
    return !builtin[index].applies || builtin[index].applies(facts);
}
