#include "config/report_path.h"

#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plan/template.h"
#include "util/env.h"
#include "util/text.h"

void report_path_locate(char *path, const char *pattern, uint32_t job_id, const char *folder)
{
    const struct passwd *account = getpwuid(getuid());
    char user[HOST_SIZE];
    char *env[] = {user, NULL};
    struct buf text = {0};

    snprintf(user, sizeof user, "USER=%s",
             account ? account->pw_name : env_get_or(environ, "USER", "unknown"));
    /* A shell leaves a ~ inside an option as it is. */
    if (text_starts_with(pattern, "~/"))
        buf_printf(&text, "%s", env_get_or(environ, "HOME", account ? account->pw_dir : ""));
    else if (*pattern != '/' && (folder || getcwd(path, PATH_MAX)))
        buf_printf(&text, "%s/", folder ? folder : path);
    template_render(&text, pattern + text_starts_with(pattern, "~/"),
                    &(struct facts){.job_id = job_id, .env = env});
    text_copy(path, PATH_MAX, buf_text(&text));
    buf_free(&text);
}

int report_path_check(const char *path, struct error *err)
{
    char folder[PATH_MAX];
    struct stat file;
    int cause = 0;

    snprintf(folder, sizeof folder, "%.*s.", (int)(text_base_name(path) - path), path);
    if (stat(path, &file) < 0)
        cause = errno != ENOENT || access(folder, W_OK) < 0 ? errno : 0;
    else if (S_ISDIR(file.st_mode))
        cause = EISDIR;
    else if (access(path, W_OK) < 0)
        cause = errno;
    if (cause)
        return error_set(err, "'report=%.300s' cannot be written (%s)", path, strerror(cause));
    return 0;
}

void report_path_locate_users(char *path, const struct settings *settings, uint32_t job_id)
{
    /* A batch script may have changed its folder since sbatch was given the path. */
    bool is_jobs = settings->origins[SETTING_REPORT] == FROM_JOB;

    report_path_locate(path, settings->report, job_id, is_jobs ? getenv("SLURM_SUBMIT_DIR") : NULL);
}
