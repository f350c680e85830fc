/* What the dispatcher calls. `option` is the value of --idr-torch, and `site` the line's words. */
#ifndef IDR_SPANK_HOOKS_H
#define IDR_SPANK_HOOKS_H

#include <stdint.h>
#include <sys/types.h>

#include <slurm/spank.h>

#include "node/join.h"

struct site {
    int count;
    char **words;
};

/* In srun, sbatch and salloc. These exit on failure: an `optional` plugin's return is ignored. */
void launcher_check(const char *option, const struct site *site);
void launcher_prepare(const char *option, const struct site *site, unsigned component);
void launcher_launch(spank_t spank);
void launcher_finish(void);

/* In slurmstepd, as root. Never fails. Returns NULL for a step that is none of our business. */
struct node *stepd_prepare(spank_t spank, const char *option, const struct site *site);
void stepd_finish(struct node *node);

/* In a task, as the user. Returns only if the task has its variables. */
void task_prepare(spank_t spank, struct node *node);

/* How many tasks Slurm has reported to srun as started or failed; 0 if srun does not show it. */
uint32_t mpir_launched(void);

#endif
