#include "cli/restart/requeue.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/doctor/slurm.h"
#include "util/env.h"
#include "util/log.h"
#include "util/text.h"

int requeue_check(const struct job *job, const struct node_set *bad, struct error *err)
{
    if (!job->may_requeue)
        return error_set(err, "may not be requeued");
    for (size_t i = 0; i < job->count; i++)
        for (size_t k = 0; k < bad->count; k++)
            if (node_set_has(&job->parts[i].required, bad->names[k]))
                return error_set(err, "asks for %.64s by name", bad->names[k]);
    return 0;
}

void requeue_keep_output(uint32_t attempt)
{
    const char *script = env_get_or(environ, "SLURM_TASK_PID", "self");
    const char *mode = getenv("SLURM_OPEN_MODE");
    char paths[2][PATH_MAX] = {"", ""};
    struct slurm_config config = {0};

    if (!mode)
        slurm_ask_config(&config);
    if (mode ? *mode == 'a' : config.appends_job_files)
        return;
    for (int i = 0; i < 2; i++) {
        char name[PATH_MAX + 32];
        struct buf output = {0};
        struct stat file;
        snprintf(name, sizeof name, "/proc/%.16s/fd/%d", script, STDOUT_FILENO + i);
        if (!realpath(name, paths[i]) || stat(paths[i], &file) < 0 || !S_ISREG(file.st_mode) ||
            (i && strcmp(paths[0], paths[1]) == 0))
            continue;
        snprintf(name, sizeof name, "%.*s.attempt-%u", PATH_MAX, paths[i], attempt);
        if (slurm_run(&output, (const char *[]){"cp", "--", paths[i], name, NULL}) == EXIT_SUCCESS)
            log_line(LOG_NOTICE,
                     "the job's output so far is kept in %.400s; sbatch --open-mode=append keeps "
                     "it in one file",
                     name);
        buf_free(&output);
    }
}

int requeue_job(const struct job *job, const struct node_set *bad, struct error *err)
{
    struct buf commands = {0};
    struct buf output = {0};

    buf_printf(&commands, "requeue %s\n", job->name);
    for (size_t i = 0; i < job->count; i++) {
        struct node_set excluded = {0};
        node_set_add_all(&excluded, &job->parts[i].excluded);
        node_set_add_all(&excluded, bad);
        buf_printf(&commands, "update JobId=%s ExcNodeList=", job->parts[i].name);
        node_set_write(&commands, &excluded, 0);
        buf_puts(&commands, "\n");
        node_set_free(&excluded);
    }
    /*
     * A user may exclude nodes only once the job is pending, and by then Slurm is killing us. One
     * scontrol that has read both commands nearly always wins that race, where a second one would
     * often lose it.
     */
    int code =
        slurm_run(&output, (const char *[]){"sh", "-c", "trap '' TERM; printf %s \"$0\" | scontrol",
                                            buf_text(&commands), NULL});
    if (code != EXIT_SUCCESS)
        error_format(err, "scontrol failed (%.300s)",
                     text_trim(output.data ? output.data : (char[]){""}));
    buf_free(&commands);
    buf_free(&output);
    if (code == EXIT_SUCCESS)
        return 0;
    return -1;
}
