/* The two ways in which a controller starts. Each returns the exit code. */
#ifndef IDR_RUN_START_H
#define IDR_RUN_START_H

#include "link/channel.h"

/* `words` are those after "attempts": a descriptor that holds the request, and srun's own. */
int start_run(int count, char **words);

/* For the helper that srun starts under watch. */
int start_step(struct channel *srun);

#endif
