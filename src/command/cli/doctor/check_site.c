/* The site's settings and profiles, and this host's network. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/subprocess.h"
#include "cli/doctor/checks.h"
#include "config/layers.h"
#include "config/profile.h"
#include "config/profile_dirs.h"
#include "net/address.h"
#include "net/ports.h"
#include "util/file.h"
#include "util/text.h"

#define SHELL_MS 5000

/* A folder that is named after the job or the user is theirs to make. */
static void check_report_folder(struct doctor *doctor, const char *place)
{
    char folder[REPORT_PATH_SIZE];
    struct stat found;

    TEXT_COPY(folder, doctor->settings.site_report);
    folder[strcspn(folder, "{")] = '\0';
    if (!strrchr(folder, '/'))
        return;
    strrchr(folder, '/')[1] = '\0';
    if (stat(folder, &found) < 0)
        findings_add(&doctor->findings, LEVEL_WARNING,
                     "%s: the folder of report=, %.300s, is missing (%s), so steps get no record "
                     "there; make it on every host where srun runs",
                     place, folder, strerror(errno));
}

/* The shell knows best what it can start. A first word that is no plain name is left alone. */
static void check_node_check(struct doctor *doctor, const char *place)
{
    char program[NODE_CHECK_SIZE];
    struct buf output = {0};

    TEXT_COPY(program, doctor->settings.site_node_check);
    program[strcspn(program, TEXT_BLANKS ";")] = '\0';
    if (!text_made_of(program, TEXT_ALNUM "/._+-"))
        return;
    const char *command[] = {"sh", "-c", "command -v -- \"$0\"", program, NULL};
    bool is_found = strchr(program, '/')
                        ? access(program, X_OK) == 0
                        : subprocess_run(&output, KIB, command, environ, SHELL_MS) == EXIT_SUCCESS;
    if (!is_found)
        findings_add(&doctor->findings, LEVEL_WARNING,
                     "%s: the program of node-check=, %.300s, is missing or may not be run here; "
                     "install it on every node",
                     place, program);
    buf_free(&output);
}

void check_settings(struct doctor *doctor, const char *place, const char *text)
{
    struct findings *findings = &doctor->findings;
    struct profile_dirs dirs;
    struct rules rules = {0};
    struct error err;

    profile_dirs_init(&dirs, NULL);
    if (layers_add(&doctor->settings, text, FROM_SITE, &err) < 0)
        findings_add(findings, LEVEL_ERROR, "%s: %s", place, err.text);
    else if (profile_dirs_load(&dirs, &doctor->settings, &rules, NULL, &err) < 0)
        findings_add(findings, LEVEL_ERROR,
                     "%s: %s (every node needs it, since a batch script's srun runs on one)", place,
                     err.text);
    /* A login node need not have the compute nodes' network. */
    else if (host_inspect(&doctor->host, &doctor->settings, &err) < 0)
        findings_add(findings, getenv("SLURMD_NODENAME") ? LEVEL_ERROR : LEVEL_WARNING, "%s: %s",
                     place, err.text);
    else
        findings_add(findings, LEVEL_OK, "%s: the settings are valid", place);
    if (doctor->settings.site_report[0] && !doctor->settings.watch)
        findings_add(findings, LEVEL_WARNING,
                     "%s: report= gets a line only for a step under watch; add watch to record "
                     "every flagged step",
                     place);
    check_report_folder(doctor, place);
    check_node_check(doctor, place);
    host_free(&doctor->host);
    rules_free(&rules);
}

struct site_profiles {
    struct doctor *doctor;
    struct buf names;
    struct buf rules; /* of them all, for one checksum */
};

static void check_profile(void *arg, const char *name, const char *path, int folder)
{
    struct site_profiles *all = arg;
    struct rules rules = {0};
    const struct profile_reader reader = {.rules = &rules};
    struct error err;

    if (folder != PROFILES_SITE && folder != PROFILES_OLD_SITE)
        return;
    check_open_to_all(all->doctor, path);
    if (profile_read(&reader, name, path, &err) < 0)
        findings_add(&all->doctor->findings, LEVEL_ERROR, "%s", err.text);
    buf_printf(&all->names, "%s%s", all->names.len ? ", " : "", name);
    rules_encode(&all->rules, &rules);
    rules_free(&rules);
}

void check_site_profiles(struct doctor *doctor)
{
    struct site_profiles all = {.doctor = doctor};
    struct profile_dirs dirs;

    profile_dirs_init(&dirs, NULL);
    profile_dirs_each(&dirs, check_profile, &all);
    if (all.names.len)
        findings_add(&doctor->findings, LEVEL_OK, FINDING_PROFILES "%.400s (checksum %08x)",
                     all.names.data, text_hash(buf_text(&all.rules), all.rules.len));
    else
        findings_add(&doctor->findings, LEVEL_OK, FINDING_PROFILES "none");
    buf_free(&all.names);
    buf_free(&all.rules);
}

static void check_overlap(struct doctor *doctor, const char *name, struct port_range other)
{
    const struct settings *ours = &doctor->settings;

    if (other.low <= ours->port_high && ours->port_low <= other.high)
        findings_add(
            &doctor->findings, LEVEL_WARNING,
            "ports=%u-%u overlaps %s, %u-%u, so another program may take a port; move ports=",
            ours->port_low, ours->port_high, name, other.low, other.high);
}

static const char *describe_wrong_name(const struct resolved *resolved)
{
    if (resolved->timed_out)
        return "nothing within two seconds";
    if (!resolved->count)
        return "nothing";
    if (address_is_public(resolved->addresses[0]))
        return "another host";
    return "loopback";
}

void check_network(struct doctor *doctor)
{
    struct host *host = &doctor->host;
    struct buf bytes = {0};
    struct error unused;

    check_overlap(doctor, "the ephemeral range",
                  slurm_read_range(file_read_kernel(&bytes, EPHEMERAL_PORTS_FILE)));
    check_overlap(doctor, "SrunPortRange", doctor->config.srun_ports);
    check_overlap(doctor, "MpiParams", doctor->config.mpi_ports);
    buf_free(&bytes);
    host_look_up(host);
    host_inspect(host, &settings_defaults, &unused);
    if (host->suits_gloo)
        findings_add(&doctor->findings, LEVEL_OK, FINDING_OWN_NAME "%s", host->own_addr);
    else
        findings_add(&doctor->findings, LEVEL_WARNING,
                     FINDING_OWN_NAME "%s, so the plugin must pick an interface for Gloo; mend "
                                      "/etc/hosts, or set interface=",
                     describe_wrong_name(&host->resolved));
}
