/* srun's side of watch: the session's last phase. Its argument is a struct watched_step. */
#ifndef IDR_WATCH_STEP_MONITOR_H
#define IDR_WATCH_STEP_MONITOR_H

#include "srun/phase.h"
#include "watch/step/conclusion.h"

extern const struct phase watch_phase;

#endif
