/* slurm.conf and plugstack.conf. Every file that they include has the same bytes. */
#include "cli/doctor/siteconf.h"
#include "fuzz.h"

static bool read_again(void *text, const char *path, struct buf *bytes)
{
    (void)path;
    buf_puts(bytes, text);
    return true;
}

static void check_line(void *arg, const struct stack_line *line)
{
    (void)arg;
    assert(*line->keyword && (*line->plugin || !line->valid) && !strchr(line->arguments, '#'));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    struct siteconf_reader reader = {.read = read_again, .line = check_line, .arg = text};
    struct siteconf_reader second = reader;
    struct slurm_conf conf = {0};

    /* Include patterns must stay in the scratch folder. */
    for (char *slash = text; (slash = strchr(slash, '/'));)
        *slash = '_';
    siteconf_read_slurm(&reader, "./slurm.conf", &conf);
    assert(conf.srun_ports.low <= conf.srun_ports.high && conf.mpi_ports.high <= UINT16_MAX);
    siteconf_read_stack(&second, "./plugstack.conf");
    free(text);
    return 0;
}
