#include "cli/doctor/slurm.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/subprocess.h"
#include "cli/doctor/costs.h"
#include "config/layers.h"
#include "slurm/commands.h"
#include "util/text.h"

#define ANSWER_MS 5000
#define OUTPUT_MAX (256 * KIB)

struct port_range slurm_read_range(const char *text)
{
    char *rest;
    unsigned long low = strtoul(text, &rest, 10);
    unsigned long high = strtoul(rest + strspn(rest, "-" TEXT_BLANKS), NULL, 10);

    if (low > high || high > UINT16_MAX)
        return (struct port_range){0, 0};
    return (struct port_range){(uint32_t)low, (uint32_t)high};
}

void slurm_read_config(struct slurm_config *config, const char *output)
{
    char value[256];

    parser_get_setting(config->plugstack, sizeof config->plugstack, output, "PlugStackConfig");
    parser_get_setting(config->plugin_dirs, sizeof config->plugin_dirs, output, "PluginDir");
    config->known = config->plugin_dirs[0];
    parser_get_setting(value, sizeof value, output, "SrunPortRange");
    config->srun_ports = slurm_read_range(value);
    parser_get_setting(value, sizeof value, output, "MpiParams");
    const char *ports = strcasestr(value, "ports=");
    config->mpi_ports = slurm_read_range(ports ? ports + strlen("ports=") : "");
}

void slurm_learn_config(struct slurm_config *config, struct findings *findings)
{
    struct buf output = {0};

    slurm_ask_config(&output, ANSWER_MS);
    slurm_read_config(config, buf_text(&output));
    costs_check(findings, buf_text(&output));
    buf_free(&output);
}

void slurm_read_help(struct slurm_srun *srun, char *output)
{
    *srun = (struct slurm_srun){.answer = SRUN_LACKS_FLAG};
    while (output) {
        const char *line = strsep(&output, "\n");
        const char *path = strstr(line, HELP_PATH);
        if (text_starts_with(line, HELP_RELEASE) && path) {
            const char *release = line + strlen(HELP_RELEASE);
            TEXT_COPY(srun->plugin, path + strlen(HELP_PATH));
            snprintf(srun->release, sizeof srun->release, "%.*s", (int)strcspn(release, ","),
                     release);
        }
        if (text_starts_with(line, HELP_SITE) && strcmp(line, HELP_SITE HELP_NO_SITE) != 0)
            TEXT_COPY(srun->settings, line + strlen(HELP_SITE));
        size_t len = strlen(srun->lacks);
        if (text_starts_with(line, HELP_LACKS))
            snprintf(srun->lacks + len, sizeof srun->lacks - len, "%s\n",
                     line + strlen(HELP_LACKS));
        /* A plugin that refuses a setting of the site is loaded all the same. */
        if (srun->plugin[0] || text_starts_with(line, MESSAGE_PREFIX))
            srun->answer = SRUN_HAS_FLAG;
        else if (!srun->complaint.text[0])
            error_format(&srun->complaint, "%.300s", line);
    }
}

void slurm_ask_srun(struct slurm_srun *srun)
{
    /*
     * This runs in the root folder, so that a relative path fails here as it would for a user in
     * another folder.
     */
    static const char *const command[] = {
        "sh", "-c", "cd / && unset " OPTIONS_VARIABLE " && exec srun --idr-torch=help true", NULL};
    struct buf output = {0};
    int code = subprocess_run(&output, OUTPUT_MAX, command, environ, ANSWER_MS);

    slurm_read_help(srun, output.data);
    if (code == PROCESS_NOT_FOUND || code == PROCESS_TIMED_OUT)
        srun->answer = code == PROCESS_NOT_FOUND ? SRUN_ABSENT : SRUN_TIMED_OUT;
    buf_free(&output);
}

uint32_t slurm_read_release(char *output)
{
    while (output) {
        char *line = strsep(&output, "\n");
        const char *name = strsep(&line, " ");
        uint32_t year;
        uint32_t month;
        if (text_starts_with(name, "slurm") && text_to_u32(strsep(&line, "."), 1, 255, &year) &&
            text_to_u32(strsep(&line, "."), 1, 12, &month))
            return year << 8 | month;
    }
    return 0;
}

uint32_t slurm_ask_release(void)
{
    /*
     * We do not ask srun, since a broken plugin would stop it. A compute node may have only
     * slurmd.
     */
    static const char *const programs[] = {"sinfo", "slurmd", "/usr/sbin/slurmd"};
    uint32_t release = 0;

    for (size_t i = 0; !release && i < COUNT_OF(programs); i++) {
        struct buf output = {0};
        subprocess_run(&output, OUTPUT_MAX, (const char *[]){programs[i], "-V", NULL}, environ,
                       ANSWER_MS);
        release = slurm_read_release(output.data);
        buf_free(&output);
    }
    return release;
}

const char *slurm_conf_path(void)
{
    /* The last is where a configless slurmd keeps its copy. */
    static const char *const usual[] = {"/etc/slurm/slurm.conf", "/usr/local/etc/slurm.conf",
                                        "/run/slurm/conf/slurm.conf"};
    const char *path = getenv("SLURM_CONF");

    for (size_t i = 0; !path && i < COUNT_OF(usual); i++)
        if (access(usual[i], F_OK) == 0)
            path = usual[i];
    return path;
}
