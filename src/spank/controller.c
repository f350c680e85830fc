/*
 * Under watch, srun tells its controller how the step begins and ends. In a run the controller has
 * started srun. Otherwise srun starts the controller, which is "idr-torch" too.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "config/report_path.h"
#include "hooks.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

/* The controller may have to ask scontrol, write records and wait for notify=. */
#define CONCLUDE_MS 180000

static struct channel channel = {.fd = -1};
static struct step_brief brief;
static pid_t controller;

void controller_check_report(const struct settings *settings, bool in_allocator)
{
    const char *brace = strchr(settings->report, '{');
    char path[PATH_MAX];
    struct error err;
    uint32_t job_id = 0;

    /* The script may yet make a folder that is named after the job. */
    if (!settings->watch || !settings->report[0] || (in_allocator && brace && strchr(brace, '/')))
        return;
    text_to_u32(getenv("SLURM_JOB_ID"), 1, UINT32_MAX, &job_id);
    report_path_locate_users(path, settings, job_id);
    if (report_path_check(path, &err) == 0)
        return;
    error_format(&err, "%s; name a file in a folder that you may write to", err.text);
    request_stop(&err);
}

void controller_prepare(void)
{
    const struct slurm_policy component = internals_slurm_policy();
    struct error err;

    brief.slurm.kill_wait = component.kill_wait;
    brief.slurm.kills_on_bad_exit |= component.kills_on_bad_exit;
    brief.slurm.has_mpi |= component.has_mpi;
    if (component.wait_seconds)
        brief.slurm.wait_seconds = component.wait_seconds;
    if (attempt_plan()) {
        channel = *attempt_channel();
        return;
    }
    if (!controller)
        controller =
            helper_start(&channel, ROLE_CONTROLLER, (struct helper_place){.root = -1}, &err);
    if (controller < 0)
        request_stop(&err);
}

void controller_dismiss(void)
{
    channel_close(&channel);
    if (controller > 0 && kill(controller, SIGKILL) == 0)
        waitpid(controller, NULL, 0);
    controller = 0;
}

/* After "2>&-" the number belongs to whatever srun opened next, which is closed on exec. */
static int copy_stream(int fd)
{
    if (fcntl(fd, F_GETFD) == 0)
        return fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return open("/dev/null", O_WRONLY | O_CLOEXEC);
}

const struct channel *controller_begin(const struct handoff *handoff, const struct launch *launch)
{
    const int fds[] = {copy_stream(STDOUT_FILENO), copy_stream(STDERR_FILENO)};
    struct buf frame = {0};

    brief.handoff = *handoff;
    brief.job_id = launch->job_id;
    brief.script = srun_find_script(launch->job_id);
    brief.step_id = launch->step_id;
    brief.nodes = launch->nodes;
    brief.tasks = launch->tasks;
    brief.is_heterogeneous = launch->is_heterogeneous;
    program_name(brief.command, sizeof brief.command, launch->argv);
    helper_put(&frame, FRAME_BRIEF, &brief, sizeof brief, environ);
    if (!channel_send_with(&channel, &frame, fds, COUNT_OF(fds))) {
        log_line(LOG_ERROR, "the step is not watched, since its controller was killed");
        channel_close(&channel);
    }
    close(fds[0]);
    close(fds[1]);
    if (channel.fd < 0)
        return NULL;
    return &channel;
}

int controller_end(const struct session_result *result, int code)
{
    static struct step_end end;
    struct buf out = {0};
    struct frame frame;

    end = (struct step_end){.code = code,
                            .gpus = result->gpus,
                            .failed = result->failed,
                            .was_refused = result->was_refused,
                            .killed_nodes = result->killed_nodes,
                            .failure = result->failure};
    node_set_copy_text(end.nodes, sizeof end.nodes, &result->nodes);
    node_set_copy_text(end.missing, sizeof end.missing, &result->missing);
    node_set_copy_text(end.failing, sizeof end.failing, &result->failing);
    helper_put(&out, FRAME_END, &end, sizeof end, NULL);
    channel_send(&channel, &out);
    while (channel_receive(&channel, &frame, clock_now() + CONCLUDE_MS) &&
           !helper_get(&code, sizeof code, &frame, FRAME_END))
        continue;
    controller_dismiss();
    return code;
}
