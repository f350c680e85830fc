/* The plugin inside sbatch and salloc, and at the start of a batch script. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/script.h"
#include "config/profile.h"
#include "hooks.h"
#include "util/env.h"
#include "util/log.h"
#include "util/text.h"

/* Set where sbatch itself was given the flag. It is removed before the script starts. */
#define ASKED_VARIABLE "SLURM_IDR_TORCH_BATCH"

/* The command of sbatch's own notify=. It is removed likewise. */
#define NOTIFY_VARIABLE "SLURM_IDR_TORCH_NOTIFY"

void allocator_prepare(spank_t spank, const struct site *site, unsigned component)
{
    static struct request request;
    static unsigned on_first_component;
    bool is_sbatch = strcmp(program_invocation_short_name, "sbatch") == 0;

    unsetenv(ASKED_VARIABLE);
    unsetenv(NOTIFY_VARIABLE);
    /* A bad site setting fails flagged steps only, and a job is not yet a step. */
    if (!request_read(&request, site, false))
        return;
    controller_check_report(&request.settings, true);
    option_send_to_job(spank, &request.user);
    if (is_sbatch && option_count() && !request.settings.off && !request.settings.quiet)
        setenv(ASKED_VARIABLE,
               settings_is_users(&request.settings, SETTING_WATCH) && request.settings.watch
                   ? "watch"
                   : "on",
               1);
    if (is_sbatch && request.settings.watch && request.settings.notify[0])
        setenv(NOTIFY_VARIABLE, request.settings.notify, 1);
    /* Slurm empties a requeued job's log, also when its node has died and we could keep nothing. */
    if (is_sbatch && settings_ask_for_run(&request.settings) &&
        !internals_get_option("open-mode")) {
        internals_set_option("open-mode", "append");
        /* sbatch has already set this from its options, for the job's sruns. */
        setenv("SLURM_OPEN_MODE", "a", 1);
    }
    /* A job that submits the next one would hand its own count on. */
    if (is_sbatch && settings_ask_for_run(&request.settings))
        unsetenv("SLURM_RESTART_COUNT");
    if (component == 0)
        profile_log_warnings(&request.warnings);
    /* By now sbatch has copied the environment that the script will get. */
    if (is_sbatch && component > 0 && option_count() > on_first_component)
        log_line(LOG_NOTICE,
                 "--idr-torch on a later component of a batch job has no effect; put it "
                 "before the first 'hetjob' line, or on srun");
    on_first_component = option_count();
    request_free(&request);
}

/* A script may fail before its first srun line. Without a keeper the job runs on as it would. */
static void start_keeper(spank_t spank, const char *notify, char *const *env)
{
    struct keeper_brief brief = {.script = getpid()};
    struct channel channel;
    struct buf frame = {0};
    struct error unused;
    pid_t helper = helper_start(&channel, ROLE_KEEPER, (struct helper_place){.root = -1}, &unused);

    if (helper < 0)
        return;
    spank_get_item(spank, S_JOB_ID, &brief.job_id);
    TEXT_COPY(brief.notify, notify);
    helper_put(&frame, FRAME_BRIEF, &brief, sizeof brief, env);
    channel_send(&channel, &frame);
    /* It forks the keeper and exits, so that the script starts with no child. */
    helper_await(&channel);
    channel_close(&channel);
    kill(helper, SIGKILL);
    waitpid(helper, NULL, 0);
}

void allocator_start_script(spank_t spank)
{
    char **env = NULL;
    char **argv = NULL;
    int argc = 0;

    spank_get_item(spank, S_JOB_ENV, &env);
    spank_get_item(spank, S_JOB_ARGV, &argc, &argv);
    const char *asked = env_get(env, ASKED_VARIABLE);
    if (asked && argc > 0 && strcmp(asked, "watch") == 0 && script_lacks_srun(argv))
        log_line(LOG_NOTICE, "this script never mentions srun, and only srun's tasks are watched "
                             "and restarted; put srun before the program");
    else if (asked && argc > 0 && script_runs_python_alone(argv))
        log_line(LOG_NOTICE, "this script never mentions srun, and only srun's tasks get the "
                             "variables; put srun before the program");
    if (env_get(env, NOTIFY_VARIABLE))
        start_keeper(spank, env_get(env, NOTIFY_VARIABLE), env);
    spank_unsetenv(spank, ASKED_VARIABLE);
    spank_unsetenv(spank, NOTIFY_VARIABLE);
}
