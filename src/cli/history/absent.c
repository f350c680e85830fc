/* Stands in for "idr-torch history" in a build without the JSON library. */
#include <stdlib.h>

#include "cli/cli.h"

int command_history(int argc, char **argv)
{
    (void)argc;
    (void)argv;
    return cli_fail(
        EXIT_FAILURE,
        &(struct error){"history was left out of this build, since cJSON was missing; install "
                        "libcjson-dev (rpm: cjson-devel), and build again"});
}
