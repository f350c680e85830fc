#include "record/labels.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "config/report_path.h"
#include "util/env.h"
#include "util/text.h"

/* srun has the job's name and partition in its environment by the time that it launches. */
void labels_read(struct attempt *attempt, const struct settings *settings)
{
    const struct passwd *account = getpwuid(getuid());

    TEXT_COPY(attempt->user, account ? account->pw_name : env_get_or(environ, "USER", ""));
    TEXT_COPY(attempt->job_name, env_get_or(environ, "SLURM_JOB_NAME", ""));
    TEXT_COPY(attempt->partition, env_get_or(environ, "SLURM_JOB_PARTITION", ""));
    if (settings->report[0])
        report_path_locate_users(attempt->report, settings, attempt->job_id);
    if (settings->site_report[0])
        report_path_locate(attempt->site_report, settings->site_report, attempt->job_id, NULL);
    if (strcmp(attempt->report, attempt->site_report) == 0)
        attempt->site_report[0] = '\0';
}
