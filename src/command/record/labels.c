#include "record/labels.h"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/proc.h"
#include "util/env.h"
#include "util/text.h"

void labels_read(struct labels *labels, uint32_t job_id, const char *command, char *const *env)
{
    const struct passwd *account = getpwuid(getuid());
    struct stat log;

    *labels = (struct labels){.job_id = job_id};
    TEXT_COPY(labels->user, account ? account->pw_name : env_get_or(env, "USER", ""));
    TEXT_COPY(labels->job_name, env_get_or(env, "SLURM_JOB_NAME", ""));
    TEXT_COPY(labels->partition, env_get_or(env, "SLURM_JOB_PARTITION", ""));
    TEXT_COPY(labels->command, command);
    if (!getcwd(labels->folder, sizeof labels->folder))
        labels->folder[0] = '\0';
    if (fstat(STDERR_FILENO, &log) == 0 && S_ISREG(log.st_mode))
        proc_name_descriptor(labels->log, sizeof labels->log, getpid(), STDERR_FILENO);
}
