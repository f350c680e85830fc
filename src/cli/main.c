#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "config/settings.h"
#include "util/log.h"
#include "util/text.h"

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"run", command_run},
    {"explain", command_explain},
    {"profiles", command_profiles},
    {"doctor", command_doctor},
};

int cli_fail(int code, const struct error *err)
{
    if (getenv("SLURM_STEP_ID"))
        say_last(err->text);
    else
        say(err->text);
    return code;
}

int cli_refuse_word(const char *word)
{
    struct error err;

    error_format(&err, "'%.80s' is not expected here; see idr-torch --help", word);
    return cli_fail(EXIT_USAGE, &err);
}

bool cli_option(char **argv, int *at, const char *name, const char **value)
{
    const char *word = argv[*at];

    if (strcmp(word, name) == 0 && argv[*at + 1]) {
        *value = argv[++*at];
        return true;
    }
    if (!text_starts_with(word, name) || word[strlen(name)] != '=')
        return false;
    *value = word + strlen(name) + 1;
    return true;
}

static void print_help(FILE *out)
{
    fputs("usage: idr-torch run [SETTINGS] -- PROGRAM [ARGUMENT...]\n"
          "       idr-torch explain [--json | --shell] [PRETEND] [SETTINGS]\n"
          "       idr-torch profiles [check FILE...]\n"
          "       idr-torch doctor [--plugstack FILE]\n"
          "       idr-torch --help | --version\n"
          "\n"
          "  run       set PyTorch's start-up variables and become PROGRAM\n"
          "  explain   show each variable, its value and its origin\n"
          "  profiles  list the profiles and the facts, or check files\n"
          "  doctor    check this host's installation of the plugin\n"
          "\n"
          "PRETEND describes a step to explain in place of the current one:\n"
          "  --nodes LIST  --tasks-per-node N  --gpus-per-node N  --rank N\n"
          "\n"
          "SETTINGS, as for srun --idr-torch:\n",
          out);
    for (size_t i = 0; settings_describe(i); i++)
        fprintf(out, "  %-16s %s\n", settings_describe(i)->form, settings_describe(i)->help);
}

static bool asks_for_help(int argc, char **argv)
{
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0)
            return true;
    return strcmp(argv[1], "help") == 0;
}

static int dispatch(int argc, char **argv)
{
    struct nearest nearest = {.wanted = argv[1]};
    struct error err;

    if (argc < 2 || asks_for_help(argc, argv)) {
        print_help(argc < 2 ? stderr : stdout);
        return argc < 2 ? EXIT_USAGE : EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0) {
        puts("idr-torch " PACKAGE_VERSION);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 2, argv + 2);
        nearest_offer(&nearest, commands[i].name);
    }
    error_format(&err, "'%.80s' is not a command; the nearest is %s, and --help lists them",
                 argv[1], nearest.name);
    return cli_fail(EXIT_USAGE, &err);
}

int main(int argc, char **argv)
{
    int code = dispatch(argc, argv);

    if (fflush(stdout) == 0 && !ferror(stdout))
        return code;
    say("cannot write the output; check the disk or the pipe");
    return EXIT_FAILURE;
}
