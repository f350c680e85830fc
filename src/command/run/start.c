#include "run/start.h"

#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "run/attempts.h"
#include "run/loop.h"
#include "run/resume.h"
#include "run/step.h"
#include "util/file.h"
#include "util/log.h"
#include "util/text.h"
#include "watch/brief.h"

#define HELPER_NAME "idr-torch-srun"

static struct controller controller;

static bool read_request(struct run_request *request, const char *descriptor)
{
    struct buf bytes = {0};
    struct frame frame;
    uint32_t fd;

    if (!text_to_u32(descriptor, 0, INT32_MAX, &fd))
        return false;
    file_read_kernel(&bytes, "/proc/self/fd/%u", fd);
    close((int)fd);
    bool is_read = frame_find(&frame, bytes.data, bytes.len, bytes.len) > 0 &&
                   helper_get(request, sizeof *request, &frame, FRAME_RUN_REQUEST);
    buf_free(&bytes);
    return is_read;
}

int start_run(int count, char **words)
{
    struct controller *c = &controller;
    struct buf line = {0};
    struct error err;

    if (count < 2 || !read_request(&c->request, words[0])) {
        log_line(LOG_ERROR, "'attempts' is for srun's own use; write srun --idr-torch=restarts=N");
        return EXIT_FAILURE;
    }
    bool knows_program = c->request.program_at && c->request.program_at < (uint32_t)count;
    if (c->request.settings.resume[0] && knows_program &&
        resume_check(words + 1 + c->request.program_at, &err) < 0) {
        log_line(LOG_ERROR, "%s", err.text);
        return EXIT_FAILURE;
    }
    for (int i = 1; i < count; i++)
        buf_add(&line, words[i], strlen(words[i]) + 1);
    c->run.line = text_hash(buf_text(&line), line.len);
    c->run.command = text_hash(c->request.command, strlen(c->request.command));
    buf_free(&line);
    /* The journal is named by it, and "srun --jobid" may run outside the job's environment. */
    setenv("SLURM_CLUSTER_NAME", c->request.cluster, 0);
    log_set_levels(c->request.settings.quiet, false);
    labels_read(&c->labels, c->request.job_id, c->request.command, environ);
    loop_open_run(c, words + 1);
    step_expect(c);
    c->situation.is_run = true;
    c->situation.job_age = JOB_HAS_NEWS;
    return attempts_run(c);
}

static void say_nothing(const char *line)
{
    (void)line;
}

int start_step(struct channel *srun)
{
    struct controller *c = &controller;
    const struct step_brief *brief = &c->step.brief;

    prctl(PR_SET_NAME, HELPER_NAME);
    if (!brief_receive(srun, &c->step.brief, sizeof *brief))
        return EXIT_SUCCESS;
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        int fd = channel_take_descriptor(srun);
        dup2(fd, stream);
        close(fd);
    }
    c->request.settings = brief->handoff.settings;
    c->request.job_id = brief->job_id;
    c->request.script = brief->script;
    c->request.kill_wait = brief->slurm.kill_wait;
    log_set_levels(c->request.settings.quiet, c->request.settings.verbose);
    if (c->request.settings.only_records)
        log_set_outlets(say_nothing, NULL);
    labels_read(&c->labels, brief->job_id, brief->command, environ);
    record_make_run_id(c->run.id);
    loop_open_step(c, srun);
    step_expect(c);
    step_begin(c);
    c->situation.is_running = c->situation.srun_lives = true;
    /* A job inherits the variables of an array that submits it, so only Slurm can tell. */
    if (getenv("SLURM_ARRAY_JOB_ID"))
        c->situation.job_age = JOB_HAS_NEWS;
    attempts_run(c);
    return EXIT_SUCCESS;
}
