/* srun's side of watch: the session's last phase, which joins the monitor to the nodes' links. */
#ifndef IDR_WATCH_STEP_WATCH_PHASE_H
#define IDR_WATCH_STEP_WATCH_PHASE_H

#include "srun/phase.h"
#include "watch/step/monitor.h"

/* The phase's argument. */
struct watched_step {
    uint32_t job_id;
    uint32_t step_id;
    struct slurm_policy slurm;
    /* These may run on the session's thread. The last one is called once, with closed evidence. */
    void (*note_signal)(const struct evidence *evidence);
    bool (*job_is_ending)(void);
    void (*conclude)(struct monitor *monitor, uint32_t gpus);
};

extern const struct phase watch_phase;

#endif
