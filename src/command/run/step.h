/* The monitor's process, beside srun. It follows one watched step from its launch to its record. */
#ifndef IDR_RUN_STEP_H
#define IDR_RUN_STEP_H

#include "link/channel.h"

#define MONITOR_NAME "idr-torch-srun"

/* Returns the exit code. */
int step_main(struct channel *srun);

#endif
