#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/process.h"

static int set_variables(struct situation *situation, struct error *err)
{
    struct plan plan = {0};
    int rc = situation_find(situation, true, err);

    if (rc == 0)
        rc = plan_make(&plan, &situation->facts, &situation->rules, situation->scope, err);
    for (size_t i = 0; rc == 0 && i < plan.count; i++) {
        const struct plan_item *item = &plan.items[i];
        if ((item->value ? setenv(item->name, item->value, 1) : unsetenv(item->name)) < 0)
            rc = error_set(err, "out of memory");
    }
    plan_free(&plan);
    return rc;
}

static int run(struct situation *situation, int settings, char **argv, struct error *err)
{
    char **program = argv + settings + 1;

    if (situation_begin(situation, settings, argv, err) < 0)
        return EXIT_USAGE;
    if (!situation->settings.off && set_variables(situation, err) < 0)
        return EXIT_FAILURE;
    /* The program holds the ports, since no slurmstepd does. */
    ports_keep_across_exec(&situation->ports);
    execvp(program[0], program);
    int cause = errno;
    error_format(err, "cannot run '%.200s' (%s); check its name, PATH and permissions", program[0],
                 strerror(cause));
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

int command_run(int argc, char **argv)
{
    struct situation situation = {0};
    struct error err;
    int settings = 0;

    while (settings < argc && strcmp(argv[settings], "--") != 0)
        settings++;
    if (settings + 1 >= argc) {
        error_format(&err, "no program follows '--'; write idr-torch run [SETTINGS] -- PROGRAM");
        return cli_fail(EXIT_USAGE, &err);
    }
    int code = run(&situation, settings, argv, &err);
    situation_free(&situation);
    return cli_fail(code, &err);
}
