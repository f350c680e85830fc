#include "cli/side_step.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/limits.h"
#include "util/process.h"
#include "util/text.h"

#define OUTPUT_MAX (KIB * KIB * KIB)

int side_step_run(struct buf *output, const struct side_step *step)
{
    struct buf list = {0};
    char group[32] = "--overlap";
    char count[16];

    if (step->component)
        snprintf(group, sizeof group, "--het-group=%.8s", step->component);
    snprintf(count, sizeof count, "%zu", step->nodes->count);
    node_set_write(&list, step->nodes, 0);
    const char *srun[] = {"srun",
                          "--jobid",
                          step->job,
                          group,
                          "--overlap",
                          "--quiet",
                          "-w",
                          buf_text(&list),
                          "-N",
                          count,
                          "-n",
                          count,
                          "--ntasks-per-node=1",
                          "--cpus-per-task=1",
                          "--mem=0",
                          "--gres=none",
                          "--mpi=none",
                          "--chdir=/",
                          "--kill-on-bad-exit=0",
                          "--wait=0",
                          "--job-name",
                          step->name};
    const char *words[COUNT_OF(srun) + COUNT_OF(step->command)];

    memcpy(words, srun, sizeof srun);
    memcpy(words + COUNT_OF(srun), step->command, sizeof step->command);
    int code = process_run(output, OUTPUT_MAX, words, environ, step->milliseconds);
    buf_free(&list);
    return code;
}
