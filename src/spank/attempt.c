/*
 * srun in a run. The user's srun becomes the controller before it has made a step. The process
 * keeps its id, so "wait" and signals still find it. Each srun that the controller starts applies
 * the parent's plan.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <unistd.h>

#include "hooks.h"
#include "link/channel.h"
#include "util/clock.h"
#include "util/env.h"
#include "util/log.h"
#include "util/text.h"

#define PLAN_MS 60000

static struct channel channel = {.fd = -1};
static struct attempt_plan plan;
static bool has_plan;

static _Noreturn void refuse(const struct settings *settings, const char *problem)
{
    struct error err;

    const char *name = settings->restarts ? "restarts" : "checkpoint";

    error_format(&err, "'%s=' %s", settings->continues ? "continue" : name, problem);
    request_stop(&err);
}

static bool has_fixed_nodes(const struct settings *settings)
{
    /* addr= names the master, which may not stay the same. */
    return settings->addr[0] || getenv("SLURM_HOSTFILE") || internals_get_option("nodelist") ||
           internals_get_option("nodefile") || internals_get_option("relative");
}

/*
 * For -i, -o and -e: whether the tasks use srun's own stream. srun takes "all.log" for "all" too.
 */
static bool is_sruns_own(const char *pattern)
{
    return strncasecmp(pattern, "all", strlen("all")) == 0 || *pattern == '-' ||
           text_made_of(pattern, TEXT_DIGITS);
}

static bool reads_input(void)
{
    const char *input = internals_get_option("input");

    return !input || is_sruns_own(input);
}

static void make_request(struct run_request *request, const struct settings *settings)
{
    /* Each attempt would queue as a job of its own. */
    if (!text_to_u32(internals_get_option("jobid"), 1, UINT32_MAX, &request->job_id) &&
        !text_to_u32(getenv("SLURM_JOB_ID"), 1, UINT32_MAX, &request->job_id))
        refuse(settings,
               settings->continues
                   ? "needs a batch job; run srun inside sbatch"
                   : "needs a job that outlives the step; run srun inside sbatch or salloc");
    if (!internals_has_options())
        refuse(settings,
               "cannot set the options of this release of srun; ask an admin for a newer plugin");
    if (internals_get_option("pty"))
        refuse(settings,
               "cannot hand a terminal on to the next attempt; drop --pty, or set it to 0");
    request->settings = *settings;
    text_to_u32(internals_get_option("nodes"), 1, NODES_MAX, &request->node_count);
    request->script = srun_find_script(request->job_id);
    request->kill_wait = internals_kill_wait();
    request->has_fixed_nodes = has_fixed_nodes(settings);
    request->reads_input = reads_input();
    request->has_cgroups = strstr(internals_proctrack(), "cgroup") != NULL;
    if (!realpath("/proc/self/exe", request->srun))
        TEXT_COPY(request->srun, program_invocation_name);
    TEXT_COPY(request->cluster, internals_cluster_name());
    TEXT_COPY(request->excluded, text_or_empty(internals_get_option("exclude")));
}

static _Noreturn void become_controller(const struct settings *settings)
{
    static struct run_request request;
    struct words command = {0};
    struct words env = {0};
    struct buf leading = {0};
    struct buf frame = {0};
    struct error err;

    make_request(&request, settings);
    /* Its start has shown that the command is there, and is of our release. */
    controller_dismiss();
    if (words_read_own(&command, "cmdline", &err) < 0 || words_read_own(&env, "environ", &err) < 0)
        request_stop(&err);
    /* SPANK shows the program only at the launch, but srun's getopt() has just stopped at it. */
    if (optind > 0 && (size_t)optind < command.count)
        request.program_at = (uint32_t)optind;
    if (request.program_at)
        program_name(request.command, sizeof request.command, command.items + optind);
    helper_put(&frame, FRAME_RUN_REQUEST, &request, sizeof request, NULL);
    int file = memfd_create("idr-torch-run", 0);
    buf_printf(&leading, "idr-torch%cattempts%c%d%c", '\0', '\0', file, '\0');
    char **words = env_in_front(command.items, &leading);
    fflush(NULL);
    /* A file in memory counts against that limit too. */
    if (!words || write(file, frame.data, frame.len) != (ssize_t)frame.len)
        refuse(settings,
               "cannot hand 80 kB on to its controller; raise 'ulimit -f' and 'ulimit -n'");
    execve(COMMAND_PATH, words, env.items);
    error_format(&err, "needs " COMMAND_PATH " (%s); ask an admin to install it on this host",
                 strerror(errno));
    refuse(settings, err.text);
}

void attempt_read_plan(void)
{
    const char *descriptor = getenv(RUN_VARIABLE);
    struct frame frame;
    uint32_t fd;

    if (!descriptor)
        return;
    if (text_to_u32(descriptor, 0, INT32_MAX, &fd) && fcntl((int)fd, F_SETFD, FD_CLOEXEC) == 0)
        channel.fd = (int)fd;
    has_plan = channel_receive(&channel, &frame, clock_now() + PLAN_MS) &&
               message_get(&plan, &attempt_plan_message, &frame);
    if (!has_plan)
        request_stop(&(struct error){RUN_VARIABLE " is for the plugin's own use; unset it"});
    unsetenv(RUN_VARIABLE);
    if (strcmp(plan.release, PACKAGE_VERSION) == 0)
        return;
    struct buf refusal = {0};
    frame_put_text(&refusal, FRAME_REFUSAL, "");
    channel_send(&channel, &refusal);
    request_stop(&(struct error){"the plugin has been upgraded to " PACKAGE_VERSION
                                 " since this run began, so the run needs a new allocation"});
}

/* By the patterns of srun's -o and -e. srun's own streams get their line from srun. */
static enum log_writer find_writer(const char *option)
{
    const char *pattern = internals_get_option(option);
    enum log_writer writer = WRITER_FIRST_RANK;

    if (!plan.is_later || !pattern || is_sruns_own(pattern) || strcasecmp(pattern, "none") == 0)
        return WRITER_NOBODY;
    for (const char *at = pattern; (at = strchr(at, '%')); at += *at != '\0') {
        at += 1 + strspn(at + 1, TEXT_DIGITS);
        if (*at == 't')
            return WRITER_EACH_TASK;
        if (*at == 'n' || *at == 'N')
            writer = WRITER_EACH_NODE;
    }
    return writer;
}

static void apply_plan(struct handoff *handoff)
{
    struct node_set nodes = {0};
    char output[PATH_MAX];
    char number[16];

    handoff->tag = plan.tag;
    handoff->restarts = plan.restarts;
    handoff->attempt = plan.starts;
    handoff->restart_count = plan.restart_count;
    handoff->requeues = plan.requeues;
    handoff->delay = plan.delay;
    handoff->early_signal = plan.signal;
    handoff->left_nodes_out = plan.left_out[0] && plan.nodes[0];
    handoff->output_marks = find_writer("output");
    handoff->error_marks = find_writer("error");
    TEXT_COPY(output, text_or_empty(internals_get_option("output")));
    if (strcmp(output, text_or_empty(internals_get_option("error"))) == 0)
        handoff->error_marks = WRITER_NOBODY;
    if (plan.is_later)
        internals_set_option("open-mode", "append");
    if (plan.overlaps)
        internals_set_option("overlap", NULL);
    if (!plan.nodes[0])
        return;
    node_set_add_list(&nodes, plan.nodes);
    internals_set_option("nodelist", plan.nodes);
    snprintf(number, sizeof number, "%zu", nodes.count);
    internals_set_option("nodes", number);
    snprintf(number, sizeof number, "%u", plan.tasks);
    if (plan.tasks)
        internals_set_option("ntasks", number);
    node_set_free(&nodes);
}

void attempt_prepare(const struct settings *settings, struct handoff *handoff)
{
    if (settings->resume[0] && !settings->checkpoint[0])
        request_stop(
            &(struct error){"'resume=' has no checkpoint to resume from; add checkpoint=PATTERN"});
    if (has_plan)
        apply_plan(handoff);
    /* The shell of salloc may be a step too, which inherits the job's flag. */
    else if (settings_ask_for_run(settings) && !internals_get_option("interactive"))
        become_controller(settings);
}

const struct attempt_plan *attempt_plan(void)
{
    if (has_plan)
        return &plan;
    return NULL;
}

const struct channel *attempt_channel(void)
{
    return &channel;
}
