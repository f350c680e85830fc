/* Which launcher started the calling process. */
#ifndef IDR_CLI_LAUNCH_FIND_H
#define IDR_CLI_LAUNCH_FIND_H

#include "cli/launch/launch.h"

/* With `fresh`, an enclosing `idr-torch run` off a cluster does not count as a launcher. */
int launch_find(struct launch *launch, bool fresh, struct error *err);

#endif
