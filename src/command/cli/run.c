#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/launch/find.h"
#include "config/profile_dirs.h"

static int set_variables(struct launch *launch, struct error *err)
{
    enum program_kind kind = launch->program.kind;
    struct plan plan = {0};
    int rc = 0;

    /* These programs start processes that get ranks of their own, and must not inherit ours. */
    if (kind == PROGRAM_MPI || kind == PROGRAM_SLURM)
        launch->scope = PLAN_SEARCH_PATHS;
    else
        rc = launch_find(launch, true, err);
    if (rc == 0)
        rc = plan_make(&plan, &launch->facts, &launch->rules, launch->scope, err);
    if (rc == 0)
        rc = plan_export(&plan, err);
    plan_free(&plan);
    return rc;
}

static int read_settings(struct settings *settings, int count, char **words, struct error *err)
{
    *settings = settings_defaults;
    if (layers_add_words(settings, count, words, FROM_COMMAND, err) < 0) {
        profile_dirs_suggest(environ, settings->unknown_word, err);
        return -1;
    }
    return layers_refuse_connection(settings, "needs the plugin; use srun --idr-torch", err);
}

static int run(struct launch *launch, int settings, char **words, struct error *err)
{
    char **program = words + settings + 1;

    launch->program = program_read(program);
    if (read_settings(&launch->settings, settings, words, err) < 0 || launch_begin(launch, err) < 0)
        return EXIT_USAGE;
    if (!launch->settings.off && set_variables(launch, err) < 0)
        return EXIT_FAILURE;
    /* The program holds the ports, since no slurmstepd does. */
    ports_keep_across_exec(&launch->local.ports);
    execvp(program[0], program);
    int cause = errno;
    error_format(err, "cannot run '%.200s' (%s); check its name, PATH and permissions", program[0],
                 strerror(cause));
    if (cause == ENOENT)
        return EXIT_NOT_FOUND;
    return EXIT_CANNOT_RUN;
}

int command_run(int argc, char **argv)
{
    struct launch launch = {0};
    struct error err;
    int dashes = 1;

    while (dashes < argc && strcmp(argv[dashes], "--") != 0)
        dashes++;
    if (dashes + 1 >= argc) {
        error_format(&err, "no program follows '--'; write idr-torch run [SETTINGS] -- PROGRAM");
        return cli_fail(EXIT_USAGE, &err);
    }
    int code = run(&launch, dashes - 1, argv + 1, &err);
    launch_free(&launch);
    return cli_fail(code, &err);
}
