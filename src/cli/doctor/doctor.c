/* An error is what would break a flagged step. A warning is what may. */
#include <errno.h>
#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/doctor/release.h"
#include "cli/doctor/siteconf.h"
#include "config/profile_dirs.h"
#include "step/host.h"
#include "util/env.h"
#include "util/text.h"

#define EPHEMERAL_FILE "/proc/sys/net/ipv4/ip_local_port_range"
#define OUR_LINE "optional " PLUGIN_DIR "/spank_idr_torch.so"

enum level { OK, WARNING, ERROR, LEVELS };

struct doctor {
    struct host host;
    const char *slurm_conf;
    struct slurm_conf conf;
    struct settings settings;
    char place[PATH_MAX]; /* of our first line; "" until it is seen */
    enum level unreadable;
    unsigned counts[LEVELS];
};

static PRINTF_LIKE(3, 4) void report(struct doctor *doctor, enum level level, const char *format,
                                     ...)
{
    static const char *const names[LEVELS] = {"ok", "warning", "error"};
    char text[ERROR_MAX];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    error_sanitize(text);
    printf("%s: %s: %s\n", doctor->host.name, names[level], text);
    doctor->counts[level]++;
}

/* srun reads these files as each user, so that root can read them proves nothing. */
static bool check_open_to_all(struct doctor *doctor, const char *path)
{
    char real[PATH_MAX];
    struct stat st;
    mode_t needed = S_IROTH;

    if (!realpath(path, real))
        return true;
    for (char *slash; (slash = strrchr(real, '/')); *slash = '\0', needed = S_IXOTH) {
        if (stat(real, &st) < 0 || st.st_mode & needed)
            continue;
        report(doctor, ERROR,
               "%s is unreadable for ordinary users; give others %s permission on %s", path,
               needed == S_IROTH ? "read" : "search", real);
        return false;
    }
    return true;
}

static bool read_file(void *arg, const char *path, struct buf *bytes)
{
    struct doctor *doctor = arg;
    struct error err;

    if (buf_read_file(bytes, path, SITECONF_BYTES_MAX, &err) == 0)
        return true;
    report(doctor, doctor->unreadable, "%s", err.text);
    return false;
}

static bool read_public_file(void *doctor, const char *path, struct buf *bytes)
{
    if (!read_file(doctor, path, bytes))
        return false;
    check_open_to_all(doctor, path);
    return true;
}

/* Slurm's built-in PluginDir is not written anywhere, so try where packages put it. */
static void locate(char *path, const char *name, const struct slurm_conf *conf)
{
    char folders[PATH_MAX];
    char pattern[2 * PATH_MAX];
    glob_t found = {0};

    text_copy(path, PATH_MAX, name);
    TEXT_COPY(folders,
              conf->plugin_dirs[0]
                  ? conf->plugin_dirs
                  : "/usr/lib/*/slurm-wlm:/usr/lib/*/slurm:/usr/lib*/slurm:/usr/local/lib*/slurm");
    for (char *rest = folders; path[0] != '/' && rest;) {
        snprintf(pattern, sizeof pattern, "%s/%s", strsep(&rest, ":"), name);
        if (glob(pattern, 0, NULL, &found) == 0)
            text_copy(path, PATH_MAX, found.gl_pathv[0]);
        globfree(&found);
    }
}

static void check_release(struct doctor *doctor, const char *path, uint32_t built)
{
    uint32_t running = built ? release_of_slurm(doctor->slurm_conf) : 0;

    if (!built)
        report(doctor, ERROR, "%s is not a Slurm plugin; install it again", path);
    else if (!running)
        report(doctor, WARNING,
               "%s is built for Slurm %02u.%02u, and neither sinfo nor slurmd tells the release "
               "here; put one in PATH",
               path, built >> 8, built & 255);
    else if (running != built)
        report(doctor, ERROR,
               "%s is built for Slurm %02u.%02u, and this host runs %02u.%02u; rebuild it against "
               "these headers",
               path, built >> 8, built & 255, running >> 8, running & 255);
    else
        report(doctor, OK, "%s is built for this Slurm, %02u.%02u", path, built >> 8, built & 255);
}

static void check_plugin(struct doctor *doctor, const struct stack_line *line)
{
    char path[PATH_MAX];
    struct buf bytes = {0};

    locate(path, line->plugin, &doctor->conf);
    if (path[0] != '/' || (access(path, F_OK) < 0 && errno != EACCES))
        report(doctor, ERROR, "%s: the plugin %s is missing; install it on this host, or write: %s",
               line->place, path, OUR_LINE);
    else if (read_public_file(doctor, path, &bytes))
        check_release(doctor, path, release_of_plugin(bytes.data, bytes.len));
    buf_free(&bytes);
}

static void check_settings(struct doctor *doctor, const struct stack_line *line)
{
    struct settings *settings = &doctor->settings;
    struct library library;
    struct rules rules = {0};
    struct checkin unused = {0};
    struct error err;

    library_init(&library, NULL);
    library.folders[LIBRARY_USER][0] = '\0';
    if (settings_parse(settings, line->arguments, SETTINGS_SITE, &err) < 0 ||
        library_load(&library, settings, &rules, &err) < 0)
        report(doctor, ERROR, "%s: %s", line->place, err.text);
    /* A login node need not have the compute nodes' network. */
    else if (host_offer(&doctor->host, settings, &unused, &err) < 0)
        report(doctor, getenv("SLURMD_NODENAME") ? ERROR : WARNING, "%s: %s", line->place,
               err.text);
    else
        report(doctor, OK, "%s: the settings are valid", line->place);
    rules_free(&rules);
}

static void check_line(void *arg, const struct stack_line *line)
{
    struct doctor *doctor = arg;
    const char *slash = strrchr(line->plugin, '/');
    const char *file = slash ? slash + 1 : line->plugin;
    bool is_plugin = strcmp(line->keyword, "include") != 0;

    if (!line->valid) {
        report(doctor, WARNING,
               "%s: Slurm ignores '%.40s'; start with required, optional or include, in lower case "
               "and with no BOM or CR",
               line->place, line->keyword);
    } else if (strchr(line->plugin, '\r')) {
        report(doctor, strstr(file, "idr_torch") ? ERROR : WARNING,
               "%s: Slurm takes the CR at the line's end as part of the path; save the file with "
               "Unix line ends",
               line->place);
    } else if (is_plugin && strstr(file, "pyxis") && doctor->place[0]) {
        report(
            doctor, WARNING,
            "%s: pyxis comes after our line, so an image's variables replace ours; move %s below "
            "it",
            line->place, doctor->place);
    } else if (is_plugin && strstr(file, "idr_torch")) {
        check_plugin(doctor, line);
        if (doctor->place[0]) {
            report(doctor, WARNING,
                   "%s: the plugin is listed twice, and only %s counts; remove one", line->place,
                   doctor->place);
            return;
        }
        TEXT_COPY(doctor->place, line->place);
        check_settings(doctor, line);
    }
}

static void check_overlap(struct doctor *doctor, const char *name, struct port_range other)
{
    const struct settings *ours = &doctor->settings;

    if (other.low <= ours->port_high && ours->port_low <= other.high)
        report(doctor, WARNING,
               "ports=%u-%u overlaps %s, %u-%u, so another program may take a port; move ports=",
               ours->port_low, ours->port_high, name, other.low, other.high);
}

static void check_network(struct doctor *doctor)
{
    struct buf ephemeral = {0};
    struct error unused;
    char ip[IP_SIZE];

    buf_read_file(&ephemeral, EPHEMERAL_FILE, KIB, &unused);
    check_overlap(doctor, "the ephemeral range", siteconf_range(buf_text(&ephemeral)));
    check_overlap(doctor, "SrunPortRange", doctor->conf.srun_ports);
    check_overlap(doctor, "MpiParams", doctor->conf.mpi_ports);
    buf_free(&ephemeral);
    if (doctor->host.own.suits_gloo)
        report(doctor, OK, "the host name resolves to %s", doctor->host.own.addr);
    else
        report(doctor, WARNING,
               "the host name resolves to %s, so the plugin must pick an interface for Gloo; mend "
               "/etc/hosts, or set interface=",
               !address_resolve(ip, doctor->host.name) ? "nothing"
               : address_is_public(ip)                 ? "another host"
                                                       : "loopback");
}

static const char *find_slurm_conf(void)
{
    /* The second is where a configless slurmd keeps its copy. */
    static const char *const usual[] = {"/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf",
                                        "/usr/local/etc/slurm.conf"};
    const char *path = getenv("SLURM_CONF");

    for (size_t i = 0; !path && i < COUNT_OF(usual); i++)
        if (access(usual[i], F_OK) == 0)
            path = usual[i];
    return path ? path : usual[0];
}

static void check_files(struct doctor *doctor, const char *plugstack)
{
    struct siteconf_reader reader = {.read = read_file, .line = check_line, .arg = doctor};

    doctor->unreadable = WARNING;
    siteconf_read_slurm(&reader, doctor->slurm_conf, &doctor->conf);
    if (!plugstack)
        plugstack = doctor->conf.plugstack;
    doctor->unreadable = ERROR;
    reader.read = read_public_file;
    if (access(plugstack, F_OK) == 0 || errno != ENOENT)
        siteconf_read_stack(&reader, plugstack);
    if (reader.cut_short)
        report(doctor, ERROR, "includes pass the limit of %u files, %u deep; look for a loop",
               SITECONF_FILES_MAX, SITECONF_DEPTH_MAX);
    if (!doctor->place[0])
        report(doctor, ERROR, "the plugin is missing from %s and its includes; add the line: %s",
               plugstack, OUR_LINE);
}

int command_doctor(int argc, char **argv)
{
    struct doctor doctor = {.slurm_conf = find_slurm_conf()};
    const char *plugstack = NULL;
    struct error unused;

    for (int i = 0; i < argc; i++)
        if (!cli_option(argv, &i, "--plugstack", &plugstack))
            return cli_refuse_word(argv[i]);
    host_look_up(&doctor.host, env_get_or(environ, "SLURM_SRUN_COMM_HOST", ""));
    settings_parse(&doctor.settings, "", SETTINGS_SITE, &unused);
    check_files(&doctor, plugstack);
    check_network(&doctor);
    printf("%s: %u error%s, %u warning%s\n", doctor.host.name, doctor.counts[ERROR],
           doctor.counts[ERROR] == 1 ? "" : "s", doctor.counts[WARNING],
           doctor.counts[WARNING] == 1 ? "" : "s");
    return doctor.counts[ERROR] ? EXIT_FAILURE : EXIT_SUCCESS;
}
