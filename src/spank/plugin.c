/* The dispatch of SPANK's hooks. Every hook returns success. */
#include <slurm/slurm.h>

#include "hooks.h"

SPANK_PLUGIN(idr_torch, 1)

static unsigned loads; /* stays 0 in a second copy of the plugin */
static struct node *node;

/* A file that plugstack.conf lists twice gets each hook twice; its first line counts. */
static bool is_repeat(unsigned *calls)
{
    return !loads || (*calls)++ % loads != 0;
}

int slurm_spank_init(spank_t spank, int ac, char **argv)
{
    if ((!loads && copies_have_earlier()) || loads++)
        return 0;
    option_register(spank, (struct site){ac, argv});
    if (spank_context() == S_CTX_LOCAL)
        srun_init();
    return 0;
}

int slurm_spank_init_post_opt(spank_t spank, int ac, char **argv)
{
    static unsigned calls;
    const struct site site = {ac, argv};

    if (is_repeat(&calls))
        return 0;
    if (spank_context() == S_CTX_ALLOCATOR)
        allocator_prepare(spank, &site, (calls - 1) / loads);
    else if (spank_context() == S_CTX_LOCAL)
        srun_prepare(&site, (calls - 1) / loads);
    else if (spank_context() == S_CTX_REMOTE && option_last())
        node = stepd_prepare(spank, option_last(), &site);
    return 0;
}

int slurm_spank_local_user_init(spank_t spank, int ac, char **argv)
{
    static unsigned calls;

    (void)ac;
    (void)argv;
    if (!is_repeat(&calls))
        srun_launch(spank);
    return 0;
}

int slurm_spank_task_init_privileged(spank_t spank, int ac, char **argv)
{
    static unsigned calls;

    (void)spank;
    (void)ac;
    (void)argv;
    if (!is_repeat(&calls) && node)
        stepd_note_host(node);
    return 0;
}

int slurm_spank_task_init(spank_t spank, int ac, char **argv)
{
    static unsigned calls;
    uint32_t step_id = 0;

    if (is_repeat(&calls) || !option_last())
        return 0;
    spank_get_item(spank, S_JOB_STEPID, &step_id);
    if (node)
        task_prepare(spank, node, &(struct site){ac, argv});
    else if (step_id == SLURM_BATCH_SCRIPT)
        allocator_start_script(spank);
    return 0;
}

int slurm_spank_task_exit(spank_t spank, int ac, char **argv)
{
    static unsigned calls;
    uint32_t step_id = 0;
    int local_rank = -1;
    int status = 0;

    (void)ac;
    (void)argv;
    if (is_repeat(&calls))
        return 0;
    spank_get_item(spank, S_JOB_STEPID, &step_id);
    spank_get_item(spank, S_TASK_ID, &local_rank);
    spank_get_item(spank, S_TASK_EXIT_STATUS, &status);
    if (node)
        node_end_task(node, (uint32_t)local_rank, status);
    else if (step_id == SLURM_BATCH_SCRIPT)
        stepd_await_holds(spank, status);
    return 0;
}

int slurm_spank_exit(spank_t spank, int ac, char **argv)
{
    (void)spank;
    (void)ac;
    (void)argv;
    if (node)
        node_free(node);
    node = NULL;
    return 0;
}
