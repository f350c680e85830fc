/* What watch and report= add to srun. */
#include <stdlib.h>
#include <string.h>

#include "spank/hooks.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"
#include "watch/step/conclusion.h"
#include "watch/step/report_file.h"
#include "watch/verdict/record.h"

static struct watched_step step;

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

static bool kills_on_bad_exit(const struct watch_launch *launch)
{
    const char *value =
        srun_find_option(launch->command->items, launch->command->count - launch->program_words,
                         'K', "kill-on-bad-exit", false);

    if (!value)
        value = getenv("SLURM_KILL_BAD_EXIT");
    if (value)
        return *value != '0';
    return internals_kills_on_bad_exit();
}

static void locate_reports(const struct settings *settings)
{
    struct attempt *result = &step.result;
    struct error err;

    if (settings->report[0])
        locate_users_report(result->report, settings, step.job_id);
    if (settings->site_report[0])
        report_file_locate(result->site_report, settings->site_report, step.job_id, NULL);
    if (result->site_report[0] && report_file_check(result->site_report, &err) < 0) {
        log_line(
            LOG_NOTICE,
            "plugstack.conf: %s; the step runs without that record, and an admin must mend this",
            err.text);
        result->site_report[0] = '\0';
    }
    step.wants_record = result->report[0] || result->site_report[0];
}

void *watch_begin(const struct settings *settings, const struct watch_launch *launch)
{
    step.job_id = launch->job_id;
    step.step_id = launch->step_id;
    step.attempt = launch->attempt;
    step.start = clock_now();
    step.result.restarts = settings->restarts;
    step.result.program_words = (uint32_t)launch->program_words;
    step.result.has_fixed_master = settings->addr[0] != '\0';
    if (settings->restarts)
        restart_check_launch(launch);
    step.kills_on_bad_exit = kills_on_bad_exit(launch);
    locate_reports(settings);
    return &step;
}

int watch_end(const struct settings *settings, int code, const char *failure)
{
    struct history nothing = {0};

    if (!step.is_concluded)
        conclude_step(&step, &nothing, code, failure ? failure : "the step was not watched");
    if (settings->restarts && step.has_verdict)
        restart_after(&step.result, &step.record);
    if (step.wants_record) {
        record_end(&step.record, NULL);
        report_files_append(step.result.report, step.result.site_report, &step.record);
    }
    return step.exit_code;
}
