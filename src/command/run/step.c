#include "run/step.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/report_path.h"
#include "link/hold.h"
#include "record/labels.h"
#include "record/notify.h"
#include "record/report_file.h"
#include "run/bad_nodes.h"
#include "run/endings.h"
#include "util/clock.h"
#include "util/env.h"
#include "util/log.h"
#include "util/text.h"
#include "watch/brief.h"
#include "watch/step/conclusion.h"
#include "watch/step/links.h"

static struct step_brief brief;
static struct attempt attempt;
static struct channel parent = {.fd = -1};
static pid_t srun_pid;

static bool is_in_run(void)
{
    return brief.handoff.tag;
}

static bool wants_record(void)
{
    return attempt.report[0] || attempt.site_report[0] || brief.handoff.settings.notify[0];
}

static void check_site_report(void)
{
    struct error err;

    if (attempt.site_report[0] && report_path_check(attempt.site_report, &err) < 0) {
        log_line(
            LOG_NOTICE,
            "plugstack.conf: %s; the step runs without that record, and an admin must mend this",
            err.text);
        attempt.site_report[0] = '\0';
    }
}

static void tell_parent(const char *details)
{
    struct buf frames = {0};

    frame_put_text(&frames, FRAME_DETAILS, details);
    message_put(&frames, &attempt_message, &attempt);
    channel_send(&parent, &frames);
}

static void write_record(const char *details)
{
    struct job job = {.id = attempt.job_id};
    struct node_set suspects = {0};
    struct buf line = {0};
    char run[RUN_ID_SIZE];

    /* A job inherits the variables of an array that submits it, so only Slurm can tell. */
    if (attempt.signal || attempt.stop != STOP_NONE || getenv("SLURM_ARRAY_JOB_ID"))
        job_ask(&job);
    /* An srun that has made its own job has just ended it, which says nothing. */
    if (job.state == JOB_HAS_ENDED && attempt.stop == STOP_NONE)
        job.state = JOB_UNKNOWN;
    record_make_run_id(run);
    bad_nodes_add_suspects(&suspects, NULL, &attempt);
    const struct record record = {.attempt = &attempt,
                                  .details = details,
                                  .run = run,
                                  .requeues = job_requeues_in_env(),
                                  .slurm_name = job.name,
                                  .left_out = &(struct node_set){0},
                                  .suspects = &suspects,
                                  .reason = endings_find_steps_reason(&attempt, &job)};
    record_write(&line, &record);
    if (attempt.report[0])
        report_file_append(attempt.report, buf_text(&line), true);
    if (attempt.site_report[0])
        report_file_append(attempt.site_report, buf_text(&line), true);
    notify_of_attempt(brief.handoff.settings.notify, &record, "");
    node_set_free(&suspects);
    buf_free(&line);
    job_free(&job);
}

/* In a run the record waits for the parent, which knows what follows the attempt. */
static void deliver(const char *details)
{
    if (is_in_run())
        tell_parent(details);
    else if (wants_record())
        write_record(details);
}

static void conclude(struct monitor *monitor, int slurm_code, int64_t asked)
{
    struct buf report = {0};
    struct buf details = {0};

    if (attempt.end)
        return;
    monitor_finish(monitor, slurm_code, asked, clock_now());
    monitor->evidence.end_date = time(NULL);
    conclude_step(&attempt, monitor, &report, &details);
    log_lines(LOG_ERROR, &report);
    deliver(buf_text(&details));
    buf_free(&details);
}

/* The parent then asks whether the job is preempted, and does not requeue a step that is cancelled.
 */
static void note_signal(const struct evidence *evidence)
{
    bool is_cancel = evidence->signals[SIGINT] ||
                     (evidence->signals[SIGTERM] && !(evidence->paired_signals >> SIGTERM & 1));
    struct buf frame = {0};

    message_put(&frame, &signalled_message, &(struct signalled){is_cancel ? SIGTERM : 0});
    channel_send(&parent, &frame);
}

static bool ask_if_job_ends(void)
{
    struct job job = {.id = attempt.job_id};

    if (is_in_run() || wants_record())
        job_ask(&job);
    job_free(&job);
    return job_is_ending(&job);
}

/* On the monitor's stopwatch. */
static int64_t find_job_end(const struct monitor *monitor)
{
    struct job job = {.id = attempt.job_id};
    bool is_known = job_ask(&job) && job_has_nodes(&job);

    job_free(&job);
    if (!is_known)
        return 0;
    if (!job.end)
        return NO_TIME_LIMIT;
    return monitor->clock.elapsed + (job.end - clock_date()) * 1000;
}

static void tell_findings(struct buf *lines)
{
    for (char *rest = lines->data; rest && *rest;) {
        const char *line = strsep(&rest, "\n");
        log_line(LOG_NOTICE, "%s", line);
        notify_start(brief.handoff.settings.notify, "finding", line, "");
    }
}

static void on_news(struct links *links, const struct event *event, unsigned actions)
{
    if (event->type == EVENT_SIGNALLED)
        note_signal(&links->monitor.evidence);
    if (actions & ACTION_ASK_JOB_END)
        links->monitor.looks.job_ends_at = find_job_end(&links->monitor);
    if (actions & ACTION_TELL_STALL)
        notify_start(brief.handoff.settings.notify, "stall", buf_text(&links->monitor.news), "");
    if (actions & ACTION_TELL_FINDING)
        tell_findings(&links->monitor.news);
    /* At SIGTERM srun gives the step up, and has Slurm kill what is left. */
    if (actions & ACTION_ABORT && getppid() == srun_pid)
        kill(srun_pid, SIGTERM);
    if (actions & ACTION_LAST_CALL && ask_if_job_ends())
        conclude(&links->monitor, 128 + SIGTERM, clock_now() - 3 * IO_PROBE_MS);
}

static bool is_same_file(int fd, const struct stat *other)
{
    struct stat file;

    return fstat(fd, &file) == 0 && file.st_dev == other->st_dev && file.st_ino == other->st_ino;
}

/* Whether our standard output is the job's own file, and our messages go to another. */
static bool output_is_apart(void)
{
    struct stat file;
    char link[64];

    snprintf(link, sizeof link, "/proc/%.16s/fd/1", env_get_or(environ, "SLURM_TASK_PID", "none"));
    return stat(link, &file) == 0 && S_ISREG(file.st_mode) && is_same_file(STDOUT_FILENO, &file) &&
           !is_same_file(STDERR_FILENO, &file);
}

static void mark_log(void)
{
    struct buf mark = {0};

    attempt_write_mark(&mark, brief.job_id, brief.step_id, &brief.handoff, attempt.start);
    if (log_is_on(LOG_NOTICE) && output_is_apart())
        dprintf(STDOUT_FILENO, MESSAGE_PREFIX "%s\n", buf_text(&mark));
    log_lines(LOG_NOTICE, &mark);
}

static void begin(struct channel *srun)
{
    const struct settings *settings = &brief.handoff.settings;

    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        int fd = channel_take_descriptor(srun);
        dup2(fd, stream);
        close(fd);
    }
    parent.fd = channel_take_descriptor(srun);
    log_set_levels(settings->quiet, settings->verbose);
    attempt.job_id = brief.job_id;
    attempt.step_id = brief.step_id;
    attempt.node_count = brief.nodes;
    attempt.tasks = brief.tasks;
    attempt.is_heterogeneous = brief.is_heterogeneous;
    attempt.start = (uint32_t)time(NULL) + brief.handoff.delay;
    TEXT_COPY(attempt.command, brief.command);
    if (is_in_run() || settings->report[0] || settings->site_report[0] || settings->notify[0])
        labels_read(&attempt, settings);
    check_site_report();
    if (brief.is_later)
        mark_log();
    if (is_in_run())
        tell_parent("");
    else if (wants_record())
        hold_open();
}

/* Returns false if srun has gone without a word. */
static bool follow(struct channel *srun, struct step_end *end)
{
    static struct links links = {.brief = &brief, .on_news = on_news};
    struct step_watch watch;
    struct frame frame;

    /* srun keeps the start-up's deadline. */
    while (!channel_receive(srun, &frame, clock_now() + HELPER_START_MS))
        if (srun->fd < 0)
            return false;
    if (!helper_get(&watch, sizeof watch, &frame, FRAME_WATCH))
        return helper_get(end, sizeof *end, &frame, FRAME_END);
    links.srun = srun;
    attempt.gpus = watch.gpus;
    if (!links_open(&links, &watch))
        return false;
    conclude_nodes(&attempt, &links.monitor.evidence);
    if (is_in_run())
        tell_parent("");
    if (!links_serve(&links, &frame) || !helper_get(end, sizeof *end, &frame, FRAME_END))
        return false;
    conclude(&links.monitor, end->code, links_settle(&links));
    return true;
}

int step_main(struct channel *srun)
{
    static struct step_end end;
    struct buf frame = {0};

    prctl(PR_SET_NAME, MONITOR_NAME);
    srun_pid = getppid();
    if (!brief_receive(srun, &brief, sizeof brief))
        return EXIT_SUCCESS;
    begin(srun);
    bool has_heard = follow(srun, &end);
    if (!attempt.end && has_heard) {
        conclude_startup(&attempt, &end);
        deliver("");
    } else if (!attempt.end && !is_in_run()) {
        conclude_without_srun(&attempt, 128 + SIGKILL);
        deliver("");
    }
    if (!is_in_run())
        notify_finish();
    helper_put(&frame, FRAME_END, &(int){(int)attempt.exit_code}, sizeof(int), NULL);
    if (has_heard)
        channel_send(srun, &frame);
    return EXIT_SUCCESS;
}
