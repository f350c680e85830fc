/* Asks the policy what to do next, again and again, and does it. */
#ifndef IDR_RUN_ATTEMPTS_H
#define IDR_RUN_ATTEMPTS_H

#include "run/controller.h"

/* Returns srun's exit code. */
int attempts_run(struct controller *c);

#endif
