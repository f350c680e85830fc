/* The one process on a node that talks to srun while a watched step runs. */
#ifndef IDR_WATCH_TASK_WATCHER_H
#define IDR_WATCH_TASK_WATCHER_H

#include "link/channel.h"

/* The plugin starts it before the node checks in. Returns the exit code. */
int watcher_main(struct channel *plugin);

#endif
