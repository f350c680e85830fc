#include "cli/batch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/limits.h"
#include "util/text.h"

#define PROC_BYTES_MAX (64 * KIB)

/* What follows `text` in a file of the process, or NULL. The result points into `bytes`. */
static const char *find_in(struct buf *bytes, unsigned long pid, const char *file, const char *text)
{
    char path[64];
    struct error unused;

    snprintf(path, sizeof path, "/proc/%lu/%s", pid, file);
    buf_truncate(bytes, 0);
    buf_read_file(bytes, path, PROC_BYTES_MAX, &unused);
    const char *found = strstr(buf_text(bytes), text);
    return found ? found + strlen(text) : NULL;
}

bool batch_is_running(void)
{
    struct buf bytes = {0};
    uint32_t task = 0;

    /* slurmstepd names its step in its title. Where hidepid hides that, a cgroup may name it. */
    text_to_u32(getenv("SLURM_TASK_PID"), 1, UINT32_MAX, &task);
    const char *stepd = find_in(&bytes, task, "status", "\nPPid:");
    bool batch = (stepd && find_in(&bytes, strtoul(stepd, NULL, 10), "cmdline", ".batch]")) ||
                 find_in(&bytes, (unsigned long)getpid(), "cgroup", "/step_batch");
    buf_free(&bytes);
    return batch;
}
