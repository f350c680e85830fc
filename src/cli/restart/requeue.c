#include "cli/restart/requeue.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/doctor/slurm.h"
#include "cli/side_step.h"
#include "util/env.h"
#include "util/log.h"
#include "util/text.h"

#define STEP_MS 60000

/* One scontrol reads all the commands, since Slurm may not leave the time to start a second. */
static const char feed_scontrol[] = "trap '' TERM; printf %s \"$0\" | scontrol";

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

static void write_commands(struct buf *commands, const struct job *job, const struct node_set *bad)
{
    buf_printf(commands, "requeue %s\n", job->name);
    for (size_t i = 0; i < job->count; i++) {
        struct node_set excluded = {0};
        node_set_add_all(&excluded, &job->parts[i].excluded);
        node_set_add_all(&excluded, bad);
        buf_printf(commands, "update JobId=%s ExcNodeList=", job->parts[i].name);
        node_set_write(commands, &excluded, 0);
        buf_puts(commands, "\n");
        node_set_free(&excluded);
    }
}

static bool has_stopped_running(uint32_t job_id)
{
    struct job job = {0};

    job_ask(&job, job_id);
    bool has_stopped = job.is_known && !job.is_running;
    job_free(&job);
    return has_stopped;
}

bool requeue_from_step(const struct job *job, const struct node_set *bad)
{
    struct node_set this_node = {0};
    struct buf commands = {0};
    struct buf output = {0};
    char id[16];

    snprintf(id, sizeof id, "%u", job->parts->id);
    node_set_add_list(&this_node, env_get_or(environ, "SLURMD_NODENAME", ""));
    write_commands(&commands, job, bad);
    const struct side_step step = {.name = "idr-torch-requeue",
                                   .job = id,
                                   .component = job->count > 1 ? "0" : NULL,
                                   .nodes = &this_node,
                                   .command = {"sh", "-c", feed_scontrol, buf_text(&commands)},
                                   .milliseconds = STEP_MS};

    cli_leave_job();
    /* The requeue ends this step too, so its srun may report a failure after a success. */
    bool is_done = this_node.count && (side_step_run(&output, &step) == EXIT_SUCCESS ||
                                       has_stopped_running(job->parts->id));
    node_set_free(&this_node);
    buf_free(&commands);
    buf_free(&output);
    return is_done;
}

bool requeue_directly(const struct job *job, const struct node_set *bad, struct error *err)
{
    struct buf commands = {0};
    struct buf output = {0};

    write_commands(&commands, job, bad);
    int code =
        slurm_run(&output, (const char *[]){"sh", "-c", feed_scontrol, buf_text(&commands), NULL});
    if (code != EXIT_SUCCESS)
        error_format(err, "scontrol failed (%.300s)",
                     text_trim(output.data ? output.data : (char[]){""}));
    buf_free(&commands);
    buf_free(&output);
    return code == EXIT_SUCCESS;
}
