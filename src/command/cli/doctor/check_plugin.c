/* The plugin's file. The loader knows best whether it loads, so we ask it. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "base/subprocess.h"
#include "cli/cli.h"
#include "cli/doctor/checks.h"
#include "link/helper.h"
#include "util/text.h"

#define LOAD_MS 5000

/*
 * srun reads these files as each user. The doctor may run as root, so it looks at the permissions
 * and does not just open them.
 */
void check_open_to_all(struct doctor *doctor, const char *path)
{
    char real[PATH_MAX];
    struct stat st;
    mode_t needed = S_IROTH;

    if (!realpath(path, real))
        return;
    for (char *slash; (slash = strrchr(real, '/')); *slash = '\0', needed = S_IXOTH) {
        if (stat(real, &st) < 0 || st.st_mode & needed)
            continue;
        findings_add(&doctor->findings, LEVEL_ERROR,
                     "%s is unreadable for ordinary users; give others %s permission on %s", path,
                     needed == S_IROTH ? "read" : "search", real);
        return;
    }
}

static void locate(char *path, const char *name, const struct slurm_config *config)
{
    char folders[PATH_MAX];

    text_copy(path, PATH_MAX, name);
    TEXT_COPY(folders, config->known ? config->plugin_dirs : PLUGIN_DIR);
    for (char *rest = folders;
         name[0] != '/' && rest && (path[0] != '/' || access(path, F_OK) < 0);)
        snprintf(path, PATH_MAX, "%.2000s/%.2000s", strsep(&rest, ":"), name);
}

int check_load(const char *path)
{
    void *plugin = dlopen(path, RTLD_LAZY);
    const unsigned *version = plugin ? dlsym(plugin, "plugin_version") : NULL;

    if (!plugin)
        printf("%s", dlerror());
    else
        printf("%u", version ? *version >> 8 : 0);
    if (plugin)
        return EXIT_SUCCESS;
    return EXIT_FAILURE;
}

static void check_release(struct findings *findings, const char *path, uint32_t built)
{
    uint32_t running = built ? slurm_ask_release() : 0;

    if (!built)
        findings_add(findings, LEVEL_ERROR, "%s is not a Slurm plugin; install it again", path);
    else if (!running)
        findings_add(
            findings, LEVEL_WARNING,
            "%s is built for Slurm %02u.%02u, and neither sinfo nor slurmd tells the release "
            "here; put one in PATH",
            path, built >> 8, built & 255);
    else if (running != built)
        findings_add(
            findings, LEVEL_ERROR,
            "%s is built for Slurm %02u.%02u, and this host runs %02u.%02u; rebuild it against "
            "these headers",
            path, built >> 8, built & 255, running >> 8, running & 255);
    else
        findings_add(findings, LEVEL_OK, "%s is built for this Slurm, %02u.%02u", path, built >> 8,
                     built & 255);
}

static void check_loading(struct findings *findings, const char *path)
{
    static const char *const not_elf[] = {"file too short", "invalid ELF header", NULL};
    struct buf output = {0};
    uint32_t built = 0;
    int code = subprocess_run(&output, KIB,
                              (const char *[]){cli_own_path(), "doctor", "--load", path, NULL},
                              environ, LOAD_MS);
    const char *text = buf_text(&output);

    if ((code == EXIT_SUCCESS && text_to_u32(text, 0, UINT16_MAX, &built)) ||
        text_has_any(text, not_elf))
        check_release(findings, path, built);
    else
        findings_add(findings, LEVEL_ERROR,
                     "%s cannot be loaded (%.300s); build it on a host like this one", path,
                     *text ? text : "it crashes");
    buf_free(&output);
}

void check_plugin(struct doctor *doctor, const char *place, const char *name)
{
    char path[PATH_MAX];

    locate(path, name, &doctor->config);
    if (access(path, R_OK) == 0) {
        check_open_to_all(doctor, path);
        check_loading(&doctor->findings, path);
    } else if (errno == EACCES) {
        findings_add(&doctor->findings, LEVEL_ERROR,
                     "%s: cannot be read (%s); check its path and permissions", path,
                     strerror(errno));
    } else {
        findings_add(&doctor->findings, LEVEL_ERROR,
                     "%s: the plugin %s is missing; install it on this host, or write: " OUR_LINE,
                     place, path);
    }
}

void check_command(struct doctor *doctor)
{
    struct channel channel;
    struct error err;
    pid_t helper = helper_start(&channel, ROLE_CONTROLLER, (struct helper_place){.root = -1}, &err);

    if (helper < 0) {
        findings_add(&doctor->findings, LEVEL_ERROR, "%s", err.text);
        return;
    }
    channel_close(&channel);
    waitpid(helper, NULL, 0);
    check_open_to_all(doctor, COMMAND_PATH);
    findings_add(&doctor->findings, LEVEL_OK, FINDING_RELEASE);
}
