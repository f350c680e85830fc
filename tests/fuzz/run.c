/* The input as scontrol's description of a job, and as a run's state file. */
#include "fuzz.h"
#include "run/job.h"
#include "run/state_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    struct job job = {0};
    struct run run = {0};

    state_decode(&run, text, size);
    run_free(&run);
    job_read(&job, 7, 0, text);
    job_free(&job);
    free(text);
    return 0;
}
