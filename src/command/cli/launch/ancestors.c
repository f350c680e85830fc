#include "cli/launch/ancestors.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/proc.h"
#include "base/process.h"
#include "program/program.h"
#include "util/text.h"

#define DEPTH_MAX 64

static pid_t slurm_task(void)
{
    uint32_t task = 0;

    text_to_u32(getenv("SLURM_TASK_PID"), 1, INT32_MAX, &task);
    return (pid_t)task;
}

bool ancestors_have_batch_script(void)
{
    struct buf bytes = {0};
    struct process_stat task;

    /* slurmstepd names its step in its title. Where hidepid hides that, a cgroup may name it. */
    bool batch = (proc_read_stat(&task, slurm_task()) &&
                  strstr(proc_read(&bytes, task.parent, "cmdline"), ".batch]")) ||
                 strstr(proc_read(&bytes, getpid(), "cgroup"), "/step_batch");
    buf_free(&bytes);
    return batch;
}

pid_t ancestors_find_mpi(void)
{
    struct process_stat stat;
    pid_t pid = getpid();

    for (int depth = 0; depth < DEPTH_MAX && proc_read_stat(&stat, pid); depth++) {
        if (program_kind_of(stat.name) == PROGRAM_MPI)
            return pid;
        if (pid == slurm_task())
            return 0;
        pid = stat.parent;
    }
    return 1;
}
