/* The process that stays as a watched task, while its child becomes the program. */
#ifndef IDR_WATCH_TASK_SUPERVISOR_H
#define IDR_WATCH_TASK_SUPERVISOR_H

#include "link/channel.h"

/* The program waits at the channel's other end. Returns only if it cannot be supervised. */
int supervisor_main(struct channel *plugin);

#endif
