/* The option, and the dispatch of SPANK's hooks. Every hook returns success. */
#include <string.h>

#include "spank/hooks.h"
#include "util/text.h"

SPANK_PLUGIN(idr_torch, 1)

static char option_text[SETTINGS_TEXT_MAX + 2]; /* one over the limit, to be refused later */
static const char *option;                      /* NULL without the flag */
static unsigned loads;
static struct node *node;

static int on_option(int id, const char *value, int remote)
{
    (void)id;
    (void)remote;
    /* A bare option arrives in three spellings. */
    TEXT_COPY(option_text, value && strcmp(value, "(null)") != 0 ? value : "");
    option = option_text;
    return 0;
}

/* A file that plugstack.conf lists twice gets each hook twice; its first line counts. */
static bool is_repeat(unsigned *calls)
{
    return !loads || (*calls)++ % loads != 0;
}

int slurm_spank_init(spank_t spank, int ac, char **argv)
{
    static char help[512];
    struct spank_option spec = {"idr-torch", "[SETTINGS]", help, 2, 0, on_option};
    struct buf text = {0};

    (void)ac;
    (void)argv;
    if (loads++)
        return 0;
    buf_puts(&text, "[idr-torch] set RANK, WORLD_SIZE, MASTER_ADDR and the rest for PyTorch in "
                    "each task. SETTINGS, with commas between: ");
    settings_list(&text, SETTINGS_USER);
    TEXT_COPY(help, buf_text(&text));
    buf_free(&text);
    spank_option_register(spank, &spec);
    return 0;
}

int slurm_spank_init_post_opt(spank_t spank, int ac, char **argv)
{
    static unsigned calls;
    const struct site site = {ac, argv};

    if (is_repeat(&calls) || !option)
        return 0;
    if (spank_context() == S_CTX_ALLOCATOR)
        launcher_check(option, &site);
    else if (spank_context() == S_CTX_LOCAL)
        launcher_prepare(option, &site, (calls - 1) / loads);
    else if (spank_context() == S_CTX_REMOTE)
        node = stepd_prepare(spank, option, &site);
    return 0;
}

int slurm_spank_local_user_init(spank_t spank, int ac, char **argv)
{
    static unsigned calls;

    (void)ac;
    (void)argv;
    if (!is_repeat(&calls) && option)
        launcher_launch(spank);
    return 0;
}

int slurm_spank_task_init(spank_t spank, int ac, char **argv)
{
    static unsigned calls;

    (void)ac;
    (void)argv;
    if (!is_repeat(&calls) && node)
        task_prepare(spank, node);
    return 0;
}

int slurm_spank_task_exit(spank_t spank, int ac, char **argv)
{
    (void)spank;
    (void)ac;
    (void)argv;
    if (node)
        node_lose_task(node);
    return 0;
}

int slurm_spank_exit(spank_t spank, int ac, char **argv)
{
    (void)spank;
    (void)ac;
    (void)argv;
    launcher_finish();
    if (node)
        stepd_finish(node);
    node = NULL;
    return 0;
}
