/* The input as all that Slurm's commands say about a job, and as a record in the job's journal. */
#include "fuzz.h"
#include "record/account.h"
#include "slurm/side_step.h"

static const char *answer;

int slurm_run(struct buf *output, const char *const *command, int milliseconds)
{
    (void)command;
    (void)milliseconds;
    buf_puts(output, answer);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    cJSON *record = cJSON_Parse(text);
    struct account account = {0};
    struct node_set nodes = {0};
    struct job job = {.id = 7};
    struct buf output = {0};

    answer = text;
    job_ask(&job);
    job_add_nodes(&nodes, &job);
    side_step_run(&output, &nodes, &job,
                  &(struct side_step){.program = "", .words = {""}, .has_gpus = true});
    if (account_add_record(&account, record))
        account_write(&output, &account, 0);
    free(record_close(text, &(struct abandonment){.lost_host = "n1"}));
    account_free(&account);
    cJSON_Delete(record);
    node_set_free(&nodes);
    buf_free(&output);
    job_free(&job);
    free(text);
    return 0;
}
