/* srun's side of watch: the session's last phase. */
#ifndef IDR_WATCH_MONITOR_H
#define IDR_WATCH_MONITOR_H

#include "srun/phase.h"

extern const struct phase watch_phase;

#endif
