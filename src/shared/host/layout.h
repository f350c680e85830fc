/* The tasks of one node: their ranks, their GPUs, and what looks wrong about them. */
#ifndef IDR_HOST_LAYOUT_H
#define IDR_HOST_LAYOUT_H

#include "job/hostlist.h"
#include "plan/facts.h"
#include "plan/gpu_choice.h"
#include "plan/rules.h"
#include "program/program.h"
#include "roster/checkin.h"

/* MASTER_ADDR and MASTER_PORT as the launch brought them, before any plugin ran. "" if unset. */
struct launched_master {
    char addr[HOST_SIZE];
    char port[16];
};

struct layout {
    const char *list;           /* the step's nodes, as Slurm writes them */
    uint32_t *ranks;            /* one for each task of the node */
    struct gpu_choice *choices; /* the same */
    const struct gpus *gpus;    /* the step's on this node */
    const struct rules *rules;
    const struct launched_master *launched; /* NULL if only the task's environment is known */
    struct program program;
    uint32_t program_tasks; /* how many tasks have this same command line */
    bool tasks_defaulted;   /* nobody gave a task count */
};

/*
 * Chooses each task's GPU, and fills all of a check-in but addresses and ports. `nodes` receives
 * the expanded list; the caller frees it.
 */
int layout_check_in(struct checkin *checkin, struct hostlist *nodes, const struct layout *layout,
                    const struct facts *facts, struct error *err);

#endif
