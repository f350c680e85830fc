/* The plugin inside srun. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/task_count.h"
#include "config/profile.h"
#include "hooks.h"
#include "host/guess.h"
#include "job/slurm_env.h"
#include "program/program.h"
#include "srun/listener.h"
#include "srun/session.h"
#include "util/log.h"
#include "util/text.h"

/* The descriptors that srun holds besides its connections to the nodes. */
#define SRUN_DESCRIPTORS 32U

static struct request request;
static bool is_on;
static bool is_heterogeneous;
static bool job_has_task_count;
static uint32_t script_job_id;
static uint32_t script;
static struct ticket ticket;
static int listener = -1;
static struct session *session;
static pid_t own_process;
static struct handoff handoff;
static struct node_set left_out;

static void to_verbose(const char *line)
{
    slurm_verbose(MESSAGE_PREFIX "%s", line);
}

/*
 * SPANK neither shows srun's exit code nor lets us set it. This handler is older than srun's own,
 * so it runs after them all. It uses _exit(), since exit() in a handler is undefined.
 */
static void finish(int status, void *unused)
{
    (void)unused;
    /* A process that srun forks runs the exit handlers too, and it does not have our thread. */
    if (!session || own_process != getpid())
        return;
    struct session_result result = session_stop(session);
    /* An srun that ends before it has heard of any task's exit reports success. */
    int code = result.failed && status == EXIT_SUCCESS ? EXIT_FAILURE : status;
    if (request.settings.watch)
        code = controller_end(&result, code);
    if (code == status)
        return;
    fflush(NULL);
    _exit(code);
}

static void note_script(void)
{
    uint32_t step_id;

    /* From release 26.05 on, a batch script has a step id too, which is negative. */
    if (getenv("SLURMD_NODENAME") &&
        !text_to_u32(getenv("SLURM_STEP_ID"), 0, UINT32_MAX, &step_id)) {
        text_to_u32(getenv("SLURM_JOB_ID"), 1, UINT32_MAX, &script_job_id);
        text_to_u32(getenv("SLURM_TASK_PID"), 1, INT32_MAX, &script);
    }
}

pid_t srun_find_script(uint32_t job_id)
{
    return job_id == script_job_id ? (pid_t)script : 0;
}

void srun_init(void)
{
    own_process = getpid();
    /* srun sets these variables itself before it launches. */
    job_has_task_count = task_count_in_env(environ);
    note_script();
    log_set_outlets(NULL, to_verbose);
    on_exit(finish, NULL);
}

static void export(const char *name, const struct buf *value)
{
    struct error err = {"out of memory"};

    if (value->failed || setenv(name, buf_text(value), 1) < 0)
        request_stop(&err);
}

static void hand_off(bool tasks_defaulted)
{
    struct buf text = {0};
    struct error err;

    handoff.settings = request.settings;
    handoff.tasks_defaulted = tasks_defaulted;
    handoff.watch = request.settings.watch;
    handoff.has_addr = request.settings.addr[0] != '\0';
    handoff.has_users_interface = settings_is_users(&request.settings, SETTING_INTERFACE);
    handoff.names_interface = !interfaces_allow_auto(request.settings.interface);
    if (option_send_to_nodes(is_on ? HANDOFF_OPTION : "off", &err) < 0)
        request_stop(&err);
    if (is_on)
        handoff_write(&text, &handoff);
    /* Once srun has copied a variable for the step, we can empty it but no longer remove it. */
    if (is_on || getenv(HANDOFF_VARIABLE))
        export(HANDOFF_VARIABLE, &text);
    buf_truncate(&text, 0);
    if (is_on && request.settings.profile_count) {
        rules_encode(&text, &request.rules);
        export(RULES_VARIABLE, &text);
    }
    buf_free(&text);
}

static void open_listener(void)
{
    char text[TICKET_SIZE];
    struct error err;

    listener = listener_open(&ticket, internals_srun_ports(), &err);
    if (listener < 0)
        request_stop(&err);
    ticket_write(text, &ticket);
    export(TICKET_VARIABLE, &(struct buf){.data = text});
}

void srun_prepare(const struct site *site, unsigned component)
{
    io_hang_up(&listener);
    is_heterogeneous = component > 0;
    if (!request_read(&request, site, true))
        return;
    is_on = !request.settings.off;
    attempt_read_plan();
    /* A later attempt must not stop for a folder that is away for a moment. */
    if (!attempt_plan())
        controller_check_report(&request.settings, false);
    if (is_on && request.settings.watch) {
        controller_prepare();
        attempt_prepare(&request.settings, &handoff);
    }
    hand_off(false);
    /* A variable set any later would reach only one component of a heterogeneous step. */
    if (is_heterogeneous && is_on && !request.settings.rendezvous_off)
        open_listener();
}

/* Short of descriptors, srun's own accept() would hang the step. */
static void check_descriptors(uint32_t nodes)
{
    unsigned long long needed = 2ULL * nodes + SRUN_DESCRIPTORS;
    struct rlimit limit;
    struct error err;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur >= needed)
        return;
    error_format(&err,
                 "srun may open %llu files and needs %llu for %u nodes; raise 'ulimit -Hn', or "
                 "use rendezvous=off",
                 (unsigned long long)limit.rlim_cur, needed, nodes);
    request_stop(&err);
}

static void end_step(void)
{
    kill(getpid(), SIGTERM);
}

static void start_session(const struct launch *launch)
{
    struct session_config config = {
        .settings = request.settings, .launched = internals_launched_tasks, .end_step = end_step};
    struct error err;

    check_descriptors(launch->nodes);
    if (attempt_plan()) {
        node_set_add_list(&left_out, attempt_plan()->left_out);
        config.left_out = &left_out;
        config.world_size = attempt_plan()->tasks;
        config.is_attempt = true;
    }
    if (listener < 0)
        open_listener();
    config.ticket = ticket;
    if (request.settings.watch)
        config.controller = controller_begin(&handoff, launch);
    session = session_start(listener, &config, &err);
    listener = -1;
    if (!session)
        request_stop(&err);
}

static void log_idle_settings(const struct settings *settings)
{
    static const enum setting_id needs_watch[] = {
        SETTING_STALL_LIMIT, SETTING_PROGRESS,   SETTING_REPORT, SETTING_RESTARTS,
        SETTING_CONTINUE,    SETTING_NODE_CHECK, SETTING_NOTIFY, SETTING_CHECKPOINT};

    for (size_t i = 0; !settings->watch && i < COUNT_OF(needs_watch); i++) {
        struct buf word = {0};
        settings_write_one(&word, settings, needs_watch[i]);
        bool is_zero = word.failed || strcmp(strchr(word.data, '='), "=0") == 0;
        if (settings_is_users(settings, needs_watch[i]) && !is_zero)
            log_line(LOG_NOTICE,
                     "%.80s has no effect without watch; add watch, or drop that setting",
                     word.data);
        buf_free(&word);
    }
}

static void log_settings(void)
{
    struct buf text = {0};

    layers_explain(&text, &request.settings);
    log_line(LOG_RECORD, "release " PACKAGE_VERSION ", settings: %s",
             text.len ? text.data : "the defaults");
    log_line(LOG_VERBOSE, "release " PACKAGE_VERSION ", settings: %s", buf_text(&text));
    buf_free(&text);
    profile_log_warnings(&request.warnings);
    log_idle_settings(&request.settings);
}

/* What only the allocation and the command line tell. */
static void adjust_to_step(const struct launch *launch, int argc)
{
    struct words command = {0};
    struct error unused;

    words_read_own(&command, "cmdline", &unused);
    size_t option_words = command.count;
    if (argc > 0 && (size_t)argc < command.count)
        option_words -= (size_t)argc;
    /* The sruns of mpirun and of salloc's shell inherit the flag, and their tasks are no ranks. */
    if (program_read(launch->argv).kind == PROGRAM_MPI || launch->step_id > STEP_ID_MAX) {
        is_on = false;
        request.settings.off = true;
    }
    if (is_on)
        log_settings();
    if (request.settings.rendezvous_off)
        guess_avoid_known_ports(&request.settings, launch->job_id, launch->step_id);
    hand_off(!job_has_task_count && !task_count_in_command(command.items, option_words));
    words_free(&command);
}

void srun_launch(spank_t spank)
{
    struct launch launch = {.is_heterogeneous = is_heterogeneous};
    int argc = 0;

    if (!is_on || !request.settings.watch)
        controller_dismiss();
    if (!is_on)
        return;
    spank_get_item(spank, S_JOB_ID, &launch.job_id);
    spank_get_item(spank, S_JOB_STEPID, &launch.step_id);
    spank_get_item(spank, S_JOB_ARGV, &argc, &launch.argv);
    spank_get_item(spank, S_JOB_NNODES, &launch.nodes);
    spank_get_item(spank, S_JOB_TOTAL_TASK_COUNT, &launch.tasks);
    if (is_heterogeneous)
        log_settings();
    else
        adjust_to_step(&launch, argc);
    if (is_on && !request.settings.rendezvous_off &&
        (launch.nodes > 1 || is_heterogeneous || request.settings.watch))
        start_session(&launch);
}
