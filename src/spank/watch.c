/* What watch and report= add to srun. */
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "run/hold.h"
#include "run/policy.h"
#include "run/report_file.h"
#include "run/slurm.h"
#include "spank/hooks.h"
#include "util/env.h"
#include "util/log.h"
#include "util/text.h"
#include "watch/step/conclusion.h"
#include "watch/step/watch_phase.h"

static struct watched_step step;
static struct attempt attempt;

static void locate_users_report(char *path, const struct settings *settings, uint32_t job_id)
{
    /* A batch script may have changed its folder since sbatch was given the path. */
    bool is_jobs = settings->origins[SETTING_REPORT] == FROM_JOB;

    report_file_locate(path, settings->report, job_id, is_jobs ? getenv("SLURM_SUBMIT_DIR") : NULL);
}

void watch_check_report(const struct settings *settings, bool in_allocator)
{
    const char *brace = strchr(settings->report, '{');
    char path[PATH_MAX];
    struct error err;
    uint32_t job_id = 0;

    /* The script may yet make a folder that is named after the job. */
    if (!settings->watch || !settings->report[0] || (in_allocator && brace && strchr(brace, '/')))
        return;
    text_to_u32(getenv("SLURM_JOB_ID"), 1, UINT32_MAX, &job_id);
    locate_users_report(path, settings, job_id);
    if (report_file_check(path, &err) == 0)
        return;
    error_format(&err, "%s; name a file in a folder that you may write to", err.text);
    request_stop(&err);
}

static void locate_reports(const struct settings *settings)
{
    struct error err;

    if (settings->report[0])
        locate_users_report(attempt.report, settings, attempt.job_id);
    if (settings->site_report[0])
        report_file_locate(attempt.site_report, settings->site_report, attempt.job_id, NULL);
    if (attempt.site_report[0] && report_file_check(attempt.site_report, &err) < 0) {
        log_line(
            LOG_NOTICE,
            "plugstack.conf: %s; the step runs without that record, and an admin must mend this",
            err.text);
        attempt.site_report[0] = '\0';
    }
}

static bool wants_record(void)
{
    return attempt.report[0] || attempt.site_report[0];
}

/* srun has the job's name and partition in its environment by the time that it launches. */
static void read_labels(void)
{
    const struct passwd *account = getpwuid(getuid());

    TEXT_COPY(attempt.user, account ? account->pw_name : env_get_or(environ, "USER", ""));
    TEXT_COPY(attempt.job_name, env_get_or(environ, "SLURM_JOB_NAME", ""));
    TEXT_COPY(attempt.partition, env_get_or(environ, "SLURM_JOB_PARTITION", ""));
}

static void tell_parent(const char *details)
{
    struct buf frames = {0};

    frame_put_text(&frames, FRAME_DETAILS, details);
    message_put(&frames, &attempt_message, &attempt);
    attempt_tell_parent(&frames);
}

static void deliver(const char *details)
{
    struct job job = {0};
    char run[RUN_ID_SIZE];

    if (!attempt_plan() && !wants_record())
        return;
    read_labels();
    if (attempt_plan()) {
        tell_parent(details);
        return;
    }
    if (attempt.signal || attempt.stop != STOP_NONE)
        slurm_ask_job(&job, attempt.job_id);
    /* An srun that has made its own job has just ended it, which says nothing. */
    if (job.state == JOB_HAS_ENDED && attempt.stop == STOP_NONE)
        job.state = JOB_UNKNOWN;
    record_make_run_id(run);
    record_save(&(struct record){.attempt = &attempt,
                                 .details = details,
                                 .run = run,
                                 .requeues = slurm_count_requeues(),
                                 .left_out = &(struct node_set){0},
                                 .reason = policy_find_reason(&attempt, &job)});
    job_free(&job);
}

static void conclude(struct monitor *monitor, uint32_t gpus)
{
    struct buf report = {0};
    struct buf details = {0};

    attempt.gpus = gpus;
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
    attempt_tell_parent(&frame);
}

static bool job_is_ending(void)
{
    struct job job = {0};

    if (attempt_plan() || wants_record())
        slurm_ask_job(&job, attempt.job_id);
    bool is_ending = job.state >= JOB_WAS_PREEMPTED;
    job_free(&job);
    return is_ending;
}

void watch_read_options(void)
{
    const struct slurm_policy component = internals_slurm_policy();

    step.slurm.kill_wait = component.kill_wait;
    step.slurm.kills_on_bad_exit |= component.kills_on_bad_exit;
    step.slurm.has_mpi |= component.has_mpi;
    if (component.wait_seconds)
        step.slurm.wait_seconds = component.wait_seconds;
}

void *watch_begin(const struct settings *settings, const struct watch_launch *launch)
{
    step.job_id = attempt.job_id = launch->job_id;
    step.step_id = attempt.step_id = launch->step_id;
    step.note_signal = note_signal;
    step.job_is_ending = job_is_ending;
    step.conclude = conclude;
    attempt.node_count = launch->nodes;
    attempt.tasks = launch->tasks;
    attempt.is_heterogeneous = launch->is_heterogeneous;
    attempt.start = (uint32_t)time(NULL);
    locate_reports(settings);
    if (attempt_plan()) {
        attempt.start += attempt_plan()->delay;
        attempt_mark_log(launch);
        read_labels();
        tell_parent("");
    } else if (wants_record()) {
        hold_open();
    }
    return &step;
}

/* No program has run, so there is no verdict. */
static void describe_startup(const struct session_result *result, int code)
{
    attempt.end = (uint32_t)time(NULL);
    if (attempt.start > attempt.end)
        attempt.start = attempt.end;
    attempt.exit_code = (uint32_t)code;
    attempt.gpus = result->gpus;
    attempt.outcome = code ? OUTCOME_FAILED : OUTCOME_COMPLETED;
    attempt.failed_to_start = result->failed;
    attempt.was_refused = result->was_refused;
    TEXT_COPY(attempt.rule, result->failed ? "start-up" : "no-evidence");
    TEXT_COPY(attempt.cause, result->failed ? result->failure.text : "the step was not watched");
    node_set_copy_text(attempt.nodes, sizeof attempt.nodes, &result->nodes);
    /* scancel kills the tasks of every node. What kills those of a few is a fault of these. */
    if (2 * result->killed_nodes > attempt.node_count || (!result->failed && code > 128)) {
        attempt.stop = STOP_KILL;
        attempt.outcome = OUTCOME_CANCELLED;
        attempt.cause[0] = '\0';
        return;
    }
    if (result->failed)
        attempt.failed_at = attempt.start;
    attempt.has_own_error = result->failing.count > 0;
    node_set_copy_text(attempt.lost, sizeof attempt.lost, &result->missing);
    node_set_copy_text(attempt.blamed, sizeof attempt.blamed,
                       result->failing.count ? &result->failing : &result->missing);
}

int watch_end(const struct session_result *result, int code)
{
    if (!attempt.end) {
        describe_startup(result, code);
        deliver("");
    }
    return (int)attempt.exit_code;
}
