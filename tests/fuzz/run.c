/*
 * The input as all that Slurm's commands say about a job. A "|" stands for the mark that we choose.
 */
#include "fuzz.h"
#include "slurm/requeue.h"
#include "slurm/side_step.h"

static const char *answer;

int slurm_run(struct buf *output, const char *const *command, int milliseconds)
{
    const char *mark = "";

    (void)milliseconds;
    for (; *command; command++)
        if (strcmp(*command, "-O") == 0)
            mark = strrchr(command[1], ':') + 1;
    for (const char *at = answer; *at; at++) {
        if (*at == '|')
            buf_puts(output, mark);
        else
            buf_add(output, at, 1);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    struct node_set nodes = {0};
    struct job job = {.id = 7};
    struct buf output = {0};
    struct step_line step;
    struct error refusal;

    answer = text;
    job_ask(&job);
    job_add_nodes(&nodes, &job);
    slurm_test_exclusion(&job, &nodes, &refusal);
    side_step_run(&output, &nodes, &job,
                  &(struct side_step){.program = "", .words = {""}, .has_gpus = true});
    for (char *rest = text; parser_next_step(&rest, &step);)
        assert(step.nodes && step.name);
    node_set_free(&nodes);
    buf_free(&output);
    job_free(&job);
    free(text);
    return 0;
}
