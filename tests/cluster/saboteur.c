/*
 * Another site plugin, that misbehaves on request. Tests steer it with files in its one argument,
 * a folder that differs from node to node:
 *
 *   HOOK.fail   the hook fails
 *   HOOK.hold   the hook waits for as long as the file exists, and writes its pid to HOOK.held
 *   setenv      task_init sets this NAME=value
 *   unsetenv    init removes the variable of this name
 *
 * HOOK is init, user_init, task_init, or taskN for local task N alone.
 */
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "hooks.h"

SPANK_PLUGIN(saboteur, 1)

#define HOLD_POLLS 12000
#define HOLD_POLL_MS 10

static const char *path_of(const char *folder, const char *hook, const char *suffix)
{
    static char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s%s", folder, hook, suffix);
    return path;
}

static int misbehave(const char *folder, const char *hook)
{
    if (spank_context() != S_CTX_REMOTE)
        return 0;
    if (access(path_of(folder, hook, ".hold"), F_OK) == 0) {
        FILE *file = fopen(path_of(folder, hook, ".held"), "ae");
        if (file) {
            fprintf(file, "%d\n", getpid());
            fclose(file);
        }
        /* proctrack/linuxproc would spare it under its old name. */
        if (strncmp(hook, "task", 4) == 0)
            prctl(PR_SET_NAME, "held");
    }
    for (int i = 0; i < HOLD_POLLS && access(path_of(folder, hook, ".hold"), F_OK) == 0; i++)
        poll(NULL, 0, HOLD_POLL_MS);
    return access(path_of(folder, hook, ".fail"), F_OK) == 0 ? -1 : 0;
}

int slurm_spank_init(spank_t spank, int ac, char **argv)
{
    FILE *file = ac ? fopen(path_of(argv[0], "unsetenv", ""), "re") : NULL;
    char name[VARIABLE_NAME_SIZE];

    while (file && fscanf(file, "%128s", name) == 1)
        spank_unsetenv(spank, name);
    if (file)
        fclose(file);
    return ac ? misbehave(argv[0], "init") : 0;
}

int slurm_spank_user_init(spank_t spank, int ac, char **argv)
{
    (void)spank;
    return ac ? misbehave(argv[0], "user_init") : 0;
}

static void forge(spank_t spank, const char *folder)
{
    static char line[ENV_ENTRY_MAX];
    FILE *file = fopen(path_of(folder, "setenv", ""), "re");

    while (file && fgets(line, sizeof line, file)) {
        char *value = line;
        const char *name = strsep(&value, "=");
        if (value)
            spank_setenv(spank, name, strsep(&value, "\n"), 1);
    }
    if (file)
        fclose(file);
}

int slurm_spank_task_init(spank_t spank, int ac, char **argv)
{
    char hook[32];
    int local_rank = 0;

    if (!ac)
        return 0;
    forge(spank, argv[0]);
    spank_get_item(spank, S_TASK_ID, &local_rank);
    snprintf(hook, sizeof hook, "task%d", local_rank);
    return misbehave(argv[0], hook) < 0 ? -1 : misbehave(argv[0], "task_init");
}
