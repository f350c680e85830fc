/* What Slurm's programs and other doctors print. */
#include "cli/doctor/slurm.h"
#include "cli/doctor/findings.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *texts[] = {fuzz_text(data, size), fuzz_text(data, size), fuzz_text(data, size),
                     fuzz_text(data, size)};
    struct slurm_config config = {0};
    struct slurm_srun srun;
    struct findings findings = {0};

    assert((slurm_read_release(texts[0]) & 255) <= 12);
    slurm_read_config(&config, texts[1]);
    assert(config.srun_ports.low <= config.srun_ports.high && config.mpi_ports.high <= UINT16_MAX);
    slurm_read_help(&srun, texts[2]);
    findings_read(&findings, texts[3]);
    findings_free(&findings);
    for (size_t i = 0; i < 4; i++)
        free(texts[i]);
    return 0;
}
