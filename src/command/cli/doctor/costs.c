#include "cli/doctor/costs.h"

#include <string.h>
#include <strings.h>

#include "slurm/commands.h"
#include "util/text.h"

static bool is_on(const char *value)
{
    return *value && *value != '0' && strcasecmp(value, "no") != 0;
}

static bool is_off(const char *value)
{
    return *value && !is_on(value);
}

static bool is_few(const char *value)
{
    enum { FEW_STEPS = 1000 };

    return *value && text_number_after(value, "") < FEW_STEPS;
}

/* A setting costs something if it passes `test`, or with no test if its value has `word` in it. */
static const struct {
    const char *name;
    bool (*test)(const char *value);
    const char *word;
    const char *warning;
} costs[] = {
    {"KillOnBadExit", is_on, NULL,
     "KillOnBadExit=1 ends a step at its first failure, which cuts watch's grace= short; users can "
     "add -K0 to srun"},
    {"WaitTime", is_on, NULL,
     "WaitTime ends a step soon after its first task, which cuts watch's grace= short; users can "
     "add --wait=0 to srun"},
    {"MpiDefault", NULL, "pmix",
     "MpiDefault=pmix kills a step when a rank that uses MPI fails, so its other ranks cannot "
     "save; users who need no MPI can add --mpi=none to srun"},
    {"TaskPluginParam", NULL, "OOMKillStep",
     "OOMKillStep kills a whole step when one rank runs out of memory, so its other ranks cannot "
     "save; users can add --oom-kill-step=0 to srun"},
    {"PrivateData", NULL, "nodes",
     "PrivateData hides the nodes from users, so a run cannot avoid a node that is drained"},
    {"PrivateData", NULL, "partitions",
     "PrivateData hides the partitions from users, so a run cannot avoid a node that is drained, "
     "and takes the cluster's PreemptMode for that of its partition"},
    {"ProctrackType", NULL, "linuxproc",
     "proctrack/linuxproc signals every process of a step at once, so a wrapper script dies before "
     "its program has saved; prefer proctrack/cgroup"},
    {"JobRequeue", is_off, NULL,
     "JobRequeue=0 keeps continue= from working unless users add --requeue to sbatch"},
    {"MaxStepCount", is_few, NULL,
     "MaxStepCount is below 1000, and each restart and each call of status uses steps; a run that "
     "has none left needs a requeue"},
};

void costs_check(struct findings *findings, const char *config)
{
    char value[256];

    for (size_t i = 0; i < COUNT_OF(costs); i++) {
        parser_get_setting(value, sizeof value, config, costs[i].name);
        bool applies =
            costs[i].test ? costs[i].test(value) : strcasestr(value, costs[i].word) != NULL;
        if (applies)
            findings_add(findings, LEVEL_WARNING, "%s", costs[i].warning);
    }
    if (slurm_steps_reset_gpus(config))
        findings_add(findings, LEVEL_WARNING,
                     "GpuFreqDef resets a GPU's clocks at the end of any step that has it, so "
                     "status shows the GPUs of watched steps only");
    parser_get_setting(value, sizeof value, config, "PreemptMode");
    if (strcasestr(value, "cancel") && slurm_marks_preempted_jobs(config))
        findings_add(findings, LEVEL_WARNING,
                     "with PreemptMode=CANCEL and a GraceTime, Slurm may end a job that has "
                     "continued and finished as PREEMPTED; prefer PreemptMode=REQUEUE");
}
