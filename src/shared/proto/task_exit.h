/* The one message of watch that the plugin itself sends. */
#ifndef IDR_PROTO_TASK_EXIT_H
#define IDR_PROTO_TASK_EXIT_H

#include "proto/fields.h"

#define CAUSE_SIZE 240

/* How far a task's supervisor has come. */
enum task_stage { TASK_RUNS, TASK_PROGRAM_ENDED, TASK_SUPERVISOR_ENDS };

/* From slurmstepd, which outlives every supervisor. The rest is what the supervisor left for it. */
struct task_exit {
    uint32_t status; /* as waitpid() gives it */
    uint32_t rank;
    uint32_t signal; /* the last that Slurm sent the task, or 0 */
    uint32_t stage;
    uint32_t program_status;
    uint32_t saw_memory_kill;    /* 1 if it has outlived a kill for memory */
    char abort_line[CAUSE_SIZE]; /* why MPI may just have had Slurm kill the step */
};

extern const struct message_kind task_exit_message;

#endif
