/*
 * slurmstepd reaps its children only while it has tasks, and the node's watcher may outlive those.
 * proctrack/pgid takes a zombie for a process that cannot be killed, and has the node drained. So a
 * thread of slurmstepd reaps the watcher, whenever that ends. The hook task_exit could not: under
 * contain_spank it runs in a clone, which shares our memory and has none of our children.
 */
#ifndef IDR_NODE_REAPER_H
#define IDR_NODE_REAPER_H

#include <stdatomic.h>
#include <sys/types.h>

/* Start from {0}. It must last as long as the process. */
struct reaper {
    atomic_uint child; /* 0 until there is one to wait for */
    atomic_uint has_reaped;
};

/* Call it in slurmstepd itself. Returns -1 and errno if there can be no thread. */
int reaper_start(struct reaper *reaper);

/*
 * Call it once, after the last task has ended, so that no task's status can be taken from Slurm. It
 * waits for a moment, which spares the step a second of Slurm's own waiting.
 */
void reaper_reap(struct reaper *reaper, pid_t child);

#endif
