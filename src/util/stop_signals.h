/* The signals with which a user or Slurm stops or warns a program. */
#ifndef IDR_UTIL_STOP_SIGNALS_H
#define IDR_UTIL_STOP_SIGNALS_H

#include <signal.h>

void stop_signals_add(sigset_t *set);

#endif
