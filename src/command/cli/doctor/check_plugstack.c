/* The plugin's line. srun says whether the flag works here, and the files say why it does not. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/doctor/checks.h"
#include "cli/doctor/plugstack.h"
#include "util/file.h"
#include "util/text.h"

static bool read_file(void *arg, const char *path, struct buf *bytes)
{
    struct doctor *doctor = arg;
    struct error err;

    if (file_read(bytes, path, PLUGSTACK_BYTES_MAX, &err) < 0) {
        findings_add(&doctor->findings, LEVEL_ERROR, "%s", err.text);
        return false;
    }
    check_open_to_all(doctor, path);
    return true;
}

static void check_our_line(struct doctor *doctor, const char *place, const char *plugin,
                           const char *settings)
{
    check_plugin(doctor, place, plugin);
    if (doctor->place[0]) {
        findings_add(&doctor->findings, LEVEL_WARNING,
                     "%s: the plugin is listed twice, and only %s counts; remove one", place,
                     doctor->place);
        return;
    }
    TEXT_COPY(doctor->place, place);
    check_settings(doctor, place, settings);
}

static void check_line(void *arg, const struct plugstack_line *line)
{
    struct doctor *doctor = arg;
    struct findings *findings = &doctor->findings;

    if (!line->valid)
        findings_add(
            findings, LEVEL_WARNING,
            "%s: Slurm ignores '%.40s'; start with required, optional or include, in lower case "
            "and with no BOM or CR",
            line->place, line->keyword);
    else if (strchr(line->plugin, '\r'))
        findings_add(
            findings, line->is_ours ? LEVEL_ERROR : LEVEL_WARNING,
            "%s: Slurm takes the CR at the line's end as part of the path; save the file with "
            "Unix line ends",
            line->place);
    else if (line->is_ours)
        check_our_line(doctor, line->place, line->plugin, line->arguments);
    else if (doctor->place[0] && strcmp(line->keyword, "include") != 0 &&
             strstr(text_base_name(line->plugin), "pyxis"))
        findings_add(findings, LEVEL_WARNING,
                     "%s: pyxis comes after our line, so an image's variables replace ours; move "
                     "%s below it",
                     line->place, doctor->place);
}

static void check_file(struct doctor *doctor, const char *path)
{
    struct plugstack_reader reader = {.read = read_file, .line = check_line, .arg = doctor};

    if (access(path, F_OK) == 0 || errno != ENOENT)
        plugstack_read(&reader, path);
    if (reader.cut_short)
        findings_add(&doctor->findings, LEVEL_ERROR,
                     "includes pass the limit of %u files, %u deep; look for a loop",
                     PLUGSTACK_FILES_MAX, PLUGSTACK_DEPTH_MAX);
}

static void report_missing(struct doctor *doctor, const char *path)
{
    if (!doctor->place[0])
        findings_add(&doctor->findings, LEVEL_ERROR,
                     "the plugin is missing from %s and its includes; add the line: " OUR_LINE,
                     path);
}

static void check_slurms_own(struct doctor *doctor)
{
    struct findings *findings = &doctor->findings;
    const char *named = doctor->config.plugstack;
    const char *conf = slurm_conf_path();
    char path[PATH_MAX];
    struct slurm_srun srun;

    if (*named && *named != '/')
        findings_add(findings, LEVEL_ERROR,
                     "PlugStackConfig=%s is relative, so Slurm looks for it in "
                     "each user's working folder; give an absolute path",
                     named);
    plugstack_beside(path, text_or_empty(conf), *named ? named : "plugstack.conf");
    if (conf || *path == '/')
        check_file(doctor, path);
    slurm_ask_srun(&srun);
    for (char *rest = srun.lacks; rest && *rest;)
        findings_add(findings, LEVEL_WARNING,
                     "this Slurm lacks %s; look for a release of the plugin that knows this Slurm",
                     strsep(&rest, "\n"));
    if (srun.release[0] && strcmp(srun.release, PACKAGE_VERSION) != 0)
        findings_add(findings, LEVEL_ERROR,
                     "the plugin is release %s and this command is " PACKAGE_VERSION
                     ", so watch is refused here; install them together",
                     srun.release);
    if (srun.answer == SRUN_LACKS_FLAG)
        findings_add(findings, LEVEL_ERROR,
                     "srun does not offer --idr-torch here (%s); see the other findings, or add "
                     "the line: " OUR_LINE,
                     srun.complaint.text);
    if (srun.answer == SRUN_TIMED_OUT) {
        findings_add(findings, LEVEL_ERROR,
                     "srun does not start within 5 s (%s); see slurm.conf and its includes",
                     srun.complaint.text);
    } else if (srun.answer != SRUN_HAS_FLAG && conf) {
        report_missing(doctor, path);
    } else if (!doctor->place[0] && srun.plugin[0]) {
        check_our_line(doctor, "srun's plugstack.conf", srun.plugin, srun.settings);
        findings_add(findings, LEVEL_OK,
                     "srun loads the plugin from a plugstack.conf that is not in sight here, so "
                     "its other lines were not checked");
    } else if (!doctor->place[0] && srun.answer != SRUN_LACKS_FLAG) {
        findings_add(findings, LEVEL_WARNING,
                     "the plugin's line is not in sight here, and srun does not show it; name its "
                     "file with --plugstack");
    }
}

void check_plugstack(struct doctor *doctor, const char *plugstack)
{
    slurm_learn_config(&doctor->config, &doctor->findings);
    if (!doctor->config.known)
        findings_add(&doctor->findings, LEVEL_WARNING,
                     "'scontrol show config' gave no answer, so "
                     "PlugStackConfig, PluginDir and Slurm's port ranges were not seen; see that "
                     "slurmctld runs");
    if (!plugstack) {
        check_slurms_own(doctor);
        return;
    }
    check_file(doctor, plugstack);
    report_missing(doctor, plugstack);
}
