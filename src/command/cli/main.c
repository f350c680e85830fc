#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/stacks/on_node.h"
#include "cli/status/on_node.h"
#include "config/layers.h"
#include "run/keeper.h"
#include "run/on_node.h"
#include "run/start.h"
#include "util/log.h"
#include "util/spelling.h"
#include "util/text.h"
#include "watch/brief.h"
#include "watch/task/supervisor.h"
#include "watch/task/watcher.h"

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"run", command_run},       {"explain", command_explain}, {"profiles", command_profiles},
    {"doctor", command_doctor}, {"stacks", command_stacks},   {"history", command_history},
    {"status", command_status}, {"stop", command_order},      {"restart", command_order},
};

int cli_fail(int code, const struct error *err)
{
    uint32_t step;

    log_line(LOG_ERROR, "%s", err->text);
    if (text_to_u32(getenv("SLURM_STEP_ID"), 0, UINT32_MAX, &step))
        log_linger();
    return code;
}

int cli_refuse_word(const char *word)
{
    struct error err;

    error_format(&err, "'%.80s' is not expected here; see idr-torch --help", word);
    return cli_fail(EXIT_USAGE, &err);
}

int cli_next_option(int argc, char **argv, const struct option *options)
{
    opterr = 0;
    int id = getopt_long(argc, argv, ":", options, NULL);

    if (id == ':')
        log_line(LOG_ERROR, "'%.80s' needs a value; see idr-torch --help", argv[optind - 1]);
    else if (id == '?')
        cli_refuse_word(optopt && argv[optind - 1][1] != '-' ? (char[]){'-', (char)optopt, 0}
                                                             : argv[optind - 1]);
    if (id == ':')
        return '?';
    return id;
}

const char *cli_own_path(void)
{
    static char path[PATH_MAX];

    if (realpath("/proc/self/exe", path))
        return path;
    return "idr-torch";
}

static void print_help(FILE *out)
{
    struct buf settings = {0};

    layers_help(&settings);
    fprintf(
        out,
        "usage: idr-torch run [SETTINGS] -- PROGRAM [ARGUMENT...]\n"
        "       idr-torch explain [--json | --shell] [--site | --plugstack FILE] [STEP] "
        "[SETTINGS]\n"
        "       idr-torch profiles [check FILE...]\n"
        "       idr-torch doctor [--quiet] [--json] [--plugstack FILE] [--nodes LIST | --fold]\n"
        "       idr-torch status [--json] [JOB[.STEP]]\n"
        "       idr-torch stop | restart [--now] JOB[.STEP]\n"
        "       idr-torch stacks [--all | --for SECONDS] [--json] JOB[.STEP]\n"
        "       idr-torch history [--job ID] [--since DATE] [--nodes | --users] [--json] [JOB | "
        "FILE...]\n"
        "       idr-torch --help | --version\n"
        "\n"
        "  run       set PyTorch's start-up variables and become PROGRAM\n"
        "  explain   show each variable, its value and its origin\n"
        "  profiles  list the profiles and the facts, or check files\n"
        "  doctor    check the installation of the plugin, here or on many nodes\n"
        "  status    show how your jobs are doing, and what they waste\n"
        "  stop      have a run save, and end it as unfinished\n"
        "  restart   have a run save, and start it again on the same nodes\n"
        "  stacks    show where each rank of a running step is, or name a slow one\n"
        "  history   tell what happened in past runs, or rank the nodes or the users\n"
        "\n"
        "STEP describes a step to explain in place of the current one:\n"
        "  --nodes LIST  --tasks-per-node N  --gpus-per-node N  --rank N\n"
        "\n"
        "SETTINGS, as for srun --idr-torch:\n%s",
        buf_text(&settings));
    buf_free(&settings);
}

static bool asks_for_help(int argc, char **argv)
{
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
        if (text_is_one_of(argv[i], "--help -h") ||
            (strcmp(argv[i], "help") == 0 && text_is_one_of(argv[1], "help run explain")))
            return true;
    return false;
}

/* A plugin of another release hears nothing from us, and says so itself. */
static int run_helper(const char *role, const char *release)
{
    struct channel plugin;

    if (strcmp(release, PACKAGE_VERSION) != 0)
        return EXIT_FAILURE;
    brief_open(&plugin);
    brief_say_ready(&plugin);
    if (strcmp(role, ROLE_SUPERVISOR) == 0)
        return supervisor_main(&plugin);
    if (strcmp(role, ROLE_WATCHER) == 0)
        return watcher_main(&plugin);
    if (strcmp(role, ROLE_KEEPER) == 0)
        return keeper_main(&plugin);
    return start_step(&plugin);
}

/* The nodes' end of a side step. */
static int answer_on_node(int count, char **words)
{
    static const struct {
        const char *name;
        int words;
        void (*answer)(char **words);
    } questions[] = {{"sweep", 1, on_node_answer_sweep},
                     {"check", 2, on_node_answer_check},
                     {"stacks", 2, stacks_answer},
                     {"order", 3, order_answer_on_node},
                     {"status", 1, status_answer}};

    for (size_t i = 0; i < COUNT_OF(questions); i++) {
        if (count != 2 + questions[i].words || strcmp(words[1], questions[i].name) != 0)
            continue;
        /* In a heterogeneous job this is the first component's, and the node knows only its own. */
        setenv("SLURM_JOB_ID", words[0], 1);
        side_step_say("begin", "%s", text_or_empty(getenv("SLURM_STEP_ID")));
        questions[i].answer(words + 2);
        side_step_say("done", "%s", "");
        return EXIT_SUCCESS;
    }
    log_line(
        LOG_ERROR,
        "'on-node' is for our own use, and a node must have the release of the host that asks");
    return EXIT_FAILURE;
}

static int dispatch(int argc, char **argv)
{
    struct nearest nearest = {.wanted = argv[1]};
    struct error err;

    /* Only our own processes call these three. A --help among the user's words is not for us. */
    if (argc == 4 && strcmp(argv[1], "helper") == 0)
        return run_helper(argv[2], argv[3]);
    if (argc > 1 && strcmp(argv[1], "attempts") == 0)
        return start_run(argc - 2, argv + 2);
    if (argc > 1 && strcmp(argv[1], "on-node") == 0)
        return answer_on_node(argc - 2, argv + 2);
    if (argc < 2 || asks_for_help(argc, argv)) {
        print_help(argc < 2 ? stderr : stdout);
        if (argc < 2)
            return EXIT_USAGE;
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0) {
        puts("idr-torch " PACKAGE_VERSION);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
        nearest_offer(&nearest, commands[i].name);
    }
    if (nearest_is_close(&nearest))
        error_format(&err, "'%.80s' is not a command; the nearest is %s, and --help lists them",
                     argv[1], nearest.name);
    else
        error_format(&err, "'%.80s' is not a command; --help lists them", argv[1]);
    return cli_fail(EXIT_USAGE, &err);
}

int main(int argc, char **argv)
{
    int code = dispatch(argc, argv);

    if (fflush(stdout) == 0 && !ferror(stdout))
        return code;
    log_line(LOG_ERROR, "cannot write the output; check the disk or the pipe");
    return EXIT_FAILURE;
}
