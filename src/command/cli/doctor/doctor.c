/* The doctor command: this host, or the folded findings of many. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/process.h"
#include "cli/cli.h"
#include "cli/doctor/checks.h"
#include "job/hostlist.h"
#include "slurm/commands.h"
#include "util/env.h"
#include "util/text.h"

#define OUTPUT_MAX (256 * KIB * KIB)
#define SRUN_MS 180000

static void read_input(struct findings *findings)
{
    struct buf input = {0};
    char chunk[4096];

    for (size_t got; input.len < OUTPUT_MAX && (got = fread(chunk, 1, sizeof chunk, stdin));)
        buf_add(&input, chunk, got);
    findings_read(findings, input.data);
    if (!findings->count)
        findings_add(findings, LEVEL_ERROR,
                     "the input holds no finding; pipe in the output of doctors without --quiet");
    buf_free(&input);
}

/* A job that works from this host must find the same profiles in its batch script. */
static void compare_profiles(struct doctor *doctor, size_t own)
{
    struct findings *findings = &doctor->findings;

    for (size_t i = own + 1, count = findings->count; i < count; i++) {
        const struct finding *theirs = &findings->items[i];
        if (!text_starts_with(theirs->text, FINDING_PROFILES) ||
            strcmp(theirs->text, findings->items[own].text) == 0)
            continue;
        findings->host = theirs->host;
        findings_add(findings, LEVEL_ERROR,
                     "the site's profiles differ from those on %s, and a batch "
                     "script's srun reads them here; copy " SITE_PROFILE_DIR,
                     doctor->host.name);
    }
}

/* Each node runs its own doctor, and one of another release finds nothing wrong with itself. */
static void compare_releases(struct findings *findings, size_t first)
{
    const char *own_host = findings->host;
    struct node_set others = {0};
    struct node_set same = {0};
    struct buf lists[2] = {{0}};

    for (const struct finding *at = findings->items + first; at < findings->items + findings->count;
         at++) {
        bool knows_release =
            strcmp(at->text, FINDING_RELEASE) == 0 || text_starts_with(at->text, "watch needs ");
        buf_printf(&lists[knows_release], " %s", at->host);
    }
    node_set_add_list(&others, buf_text(&lists[false]));
    node_set_add_list(&same, buf_text(&lists[true]));
    node_set_remove_all(&others, &same);
    for (size_t i = 0; i < others.count; i++) {
        findings->host = others.names[i];
        findings_add(findings, LEVEL_ERROR,
                     "its release is not " PACKAGE_VERSION
                     ", which this host has; install one release on all hosts");
    }
    findings->host = own_host;
    node_set_free(&others);
    node_set_free(&same);
    buf_free(&lists[false]);
    buf_free(&lists[true]);
}

/* Takes those of `nodes` that are also `others` out, with a warning for each. */
static void pass_over(struct findings *findings, struct node_set *nodes,
                      const struct node_set *others, const char *why)
{
    const char *own_host = findings->host;

    for (size_t i = 0; i < nodes->count; i++) {
        findings->host = nodes->names[i];
        if (node_set_has(others, nodes->names[i]))
            findings_add(findings, LEVEL_WARNING, "not checked, since %s", why);
    }
    findings->host = own_host;
    node_set_remove_all(nodes, others);
}

/* srun would wait for every node, and so check none. */
static void keep_free_nodes(struct findings *findings, struct node_set *nodes)
{
    struct node_states states = {0};
    struct node_set others = {0};

    if (slurm_ask_nodes(&states) == SLURM_AGREES) {
        pass_over(findings, nodes, &states.down, "it is down; see sinfo -R");
        pass_over(findings, nodes, &states.silent, "it does not answer Slurm; see its slurmd");
        pass_over(findings, nodes, &states.drained, "it is drained; see sinfo -R");
        node_set_add_all(&others, nodes);
        node_set_remove_all(&others, &states.with_room);
        pass_over(findings, nodes, &others,
                  "sinfo shows no room on it; use pdsh or clush, and pipe that into doctor --fold");
    }
    node_set_free(&others);
    node_states_free(&states);
}

static int ask_nodes(struct doctor *doctor, const char *wanted, const char *plugstack,
                     struct error *err)
{
    struct findings *findings = &doctor->findings;
    struct node_set nodes = {0};
    struct hostlist checked;
    struct buf output = {0};
    struct buf list = {0};
    char count[24];

    int rc = hosts_expand(&checked, wanted, err);
    hosts_free(&checked);
    if (rc < 0)
        return -1;
    node_set_add_list(&nodes, wanted);
    keep_free_nodes(findings, &nodes);
    if (!nodes.count) {
        findings_add(findings, LEVEL_ERROR, "none of these nodes could be checked");
        return 0;
    }
    snprintf(count, sizeof count, "%zu", nodes.count);
    node_set_write(&list, &nodes, 0);
    node_set_free(&nodes);
    check_site_profiles(doctor);
    size_t own = findings->count - 1;
    int code =
        slurm_run(&output,
                  (const char *[]){"srun", "--quiet", "--immediate=60", "--time=2",
                                   "--job-name=idr-torch-doctor", "-w", buf_text(&list), "-N",
                                   count, "-n", count, cli_own_path(), "doctor", "--exit-zero",
                                   plugstack ? "--plugstack" : NULL, plugstack, NULL},
                  SRUN_MS);
    findings_read(findings, output.data);
    compare_releases(findings, own + 1);
    if (code != EXIT_SUCCESS)
        findings_add(findings, LEVEL_ERROR,
                     "srun could not run the doctor on every node; for busy nodes "
                     "use pdsh or clush, and pipe that into doctor --fold");
    compare_profiles(doctor, own);
    buf_free(&list);
    buf_free(&output);
    return 0;
}

int command_doctor(int argc, char **argv)
{
    /* The last two are for the doctor's own children. */
    enum { PLUGSTACK = 1, NODES, FOLD, QUIET, JSON, LOAD, EXIT_ZERO, OPTIONS };
    static const struct option options[] = {
        {"plugstack", required_argument, NULL, PLUGSTACK},
        {"nodes", required_argument, NULL, NODES},
        {"fold", no_argument, NULL, FOLD},
        {"quiet", no_argument, NULL, QUIET},
        {"json", no_argument, NULL, JSON},
        {"load", required_argument, NULL, LOAD},
        {"exit-zero", no_argument, NULL, EXIT_ZERO},
        {0},
    };
    static struct doctor doctor;
    const char *given[OPTIONS] = {0};
    struct error err;

    for (int id; (id = cli_next_option(argc, argv, options)) > 0; given[id] = text_or_empty(optarg))
        if (id == '?')
            return EXIT_USAGE;
    if (optind < argc)
        return cli_refuse_word(argv[optind]);
    if (given[LOAD])
        return check_load(given[LOAD]);
    host_init(&doctor.host, env_get_or(environ, "SLURM_SRUN_COMM_HOST", ""));
    doctor.findings.host = doctor.host.name;
    doctor.settings = settings_defaults;
    if (given[NODES]) {
        if (ask_nodes(&doctor, given[NODES], given[PLUGSTACK], &err) < 0)
            return cli_fail(EXIT_USAGE, &err);
    } else if (given[FOLD]) {
        read_input(&doctor.findings);
    } else {
        check_plugstack(&doctor, given[PLUGSTACK]);
        check_command(&doctor);
        check_site_profiles(&doctor);
        check_network(&doctor);
    }
    unsigned errors = findings_print(&doctor.findings, given[QUIET], given[JSON]);
    findings_free(&doctor.findings);
    host_free(&doctor.host);
    if (errors && !given[EXIT_ZERO])
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
}
