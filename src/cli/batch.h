/* A job submitted from inside a step inherits its variables, so those prove nothing. */
#ifndef IDR_CLI_BATCH_H
#define IDR_CLI_BATCH_H

#include <stdbool.h>

/* Whether this process is part of a batch script and not of a step, as far as /proc tells. */
bool batch_is_running(void);

#endif
