/* task_init: the user's own process, just before it becomes the program. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "hooks.h"
#include "job/slurm_env.h"
#include "node/join.h"
#include "plan/plan.h"
#include "util/clock.h"
#include "util/env.h"
#include "util/log.h"
#include "util/tag.h"
#include "util/text.h"

struct task {
    spank_t spank;
    struct node *node;
    struct facts facts;
    struct layout layout;
    struct rules rules;
    struct buf settings;
    struct node_brief brief;
};

/*
 * Jobs get these as a warning to save. There is no program yet to hear it, nor anything to save. A
 * run must know that its time is nearly up, so there they stay pending for the supervisor.
 */
static const int warnings[] = {SIGUSR1, SIGUSR2};
static bool was_ignored[COUNT_OF(warnings)];
static sigset_t first_mask;

static void begin_waiting(const struct handoff *handoff)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    struct sigaction action;
    sigset_t kept;

    /* proctrack/linuxproc spares every process that is called slurmstepd. */
    prctl(PR_SET_NAME, "idr-torch-wait");
    /* Drop slurmstepd's handlers now, as exec would. */
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            signal(signals[i], SIG_DFL);
    for (size_t i = 0; i < COUNT_OF(warnings); i++)
        was_ignored[i] = signal(warnings[i], SIG_IGN) == SIG_IGN;
    sigemptyset(&kept);
    for (size_t i = 0; handoff->tag && i < COUNT_OF(warnings); i++)
        sigaddset(&kept, warnings[i]);
    if (handoff->tag)
        sigaddset(&kept, SIGCONT);
    sigprocmask(SIG_BLOCK, &kept, &first_mask);
    if (handoff->early_signal == SIGUSR1 || handoff->early_signal == SIGUSR2)
        kill(getpid(), (int)handoff->early_signal);
}

static void end_waiting(void)
{
    sigprocmask(SIG_SETMASK, &first_mask, NULL);
    for (size_t i = 0; i < COUNT_OF(warnings); i++)
        if (!was_ignored[i])
            signal(warnings[i], SIG_DFL);
}

static int read_facts(struct task *task, struct error *err)
{
    const struct node *node = task->node;
    char **env = NULL;
    int local_rank = 0;

    spank_get_item(task->spank, S_JOB_ENV, &env);
    spank_get_item(task->spank, S_TASK_ID, &local_rank);
    layers_write_records(&task->settings, &node->handoff.settings);
    task->facts = (struct facts){
        .local_rank = (uint32_t)local_rank,
        .local_world_size = node->shared.tasks,
        .attempt = node->handoff.attempt,
        .has_restarts = node->handoff.tag,
        .follows_checkpoints = node->handoff.tag && node->handoff.settings.checkpoint[0],
        .checkpoint = node->handoff.tag ? env_get(env, CHECKPOINT_VARIABLE) : NULL,
        .gpus = gpus_read(env, &node->gpus),
        .hostname = node->host.name,
        .python_dir = PYTHON_DIR,
        .settings = buf_text(&task->settings),
        .env = env,
    };
    if (slurm_env_read(&task->facts, env, err) < 0)
        return -1;
    if (node->failure.text[0])
        return error_set(err, "%s", node->failure.text);
    return 0;
}

static void read_layout(struct task *task)
{
    struct layout *layout = &task->layout;
    char **argv = NULL;
    int argc = 0;

    spank_get_item(task->spank, S_JOB_ARGV, &argc, &argv);
    *layout = (struct layout){.list = env_get_or(task->facts.env, "SLURM_STEP_NODELIST", ""),
                              .rules = &task->rules,
                              .program = program_read(argv),
                              .tasks_defaulted = task->node->handoff.tasks_defaulted};
    spank_get_item(task->spank, S_JOB_TOTAL_TASK_COUNT, &layout->program_tasks);
    task->facts.launcher_has_own_world =
        program_has_own_world(&layout->program, task->facts.world_size);
}

static int read_rules(struct task *task, struct error *err)
{
    const struct settings *settings = &task->node->handoff.settings;
    const char *text = env_get(task->facts.env, RULES_VARIABLE);
    struct plan trial;

    if (!settings->profile_count)
        return 0;
    if (!text)
        return error_set(err,
                         "'profile=%.64s' did not come from srun; give srun's host the same "
                         "plugstack.conf as the nodes",
                         settings->profiles[0].name);
    if (rules_decode(&task->rules, text, err) < 0)
        return -1;
    /* A plan that cannot be made must fail now, while the other nodes still wait. */
    int rc = plan_make(&trial, &task->facts, &task->rules, PLAN_FRESH, err);
    plan_free(&trial);
    return rc;
}

static int set_variables(const struct task *task, struct error *err)
{
    struct plan plan;
    /* srun leaves MPI's daemons out, but not in a heterogeneous step. */
    int rc = task->layout.program.kind == PROGRAM_MPI
                 ? plan_clear(&plan, task->facts.env, err)
                 : plan_make(&plan, &task->facts, &task->rules, PLAN_FRESH, err);

    spank_unsetenv(task->spank, RULES_VARIABLE);
    spank_unsetenv(task->spank, CHECKPOINT_VARIABLE);
    for (size_t i = 0; rc == 0 && i < plan.count; i++) {
        const struct plan_item *item = &plan.items[i];
        spank_err_t result = item->value ? spank_setenv(task->spank, item->name, item->value, 1)
                                         : spank_unsetenv(task->spank, item->name);
        if (result != ESPANK_SUCCESS)
            rc = error_set(err, "Slurm refused to set %s (%s); see the slurmd log", item->name,
                           spank_strerror(result));
    }
    plan_free(&plan);
    return rc;
}

/*
 * Much code takes the first name of the job's list as the master, and that node may be the bad one.
 */
static void hide_left_out_nodes(const struct task *task)
{
    char count[16];
    char **env = NULL;

    spank_get_item(task->spank, S_JOB_ENV, &env);
    char *list = strdup(env_get_or(env, "SLURM_STEP_NODELIST", ""));
    snprintf(count, sizeof count, "%u", task->facts.world.num_nodes);
    if (list && *list) {
        spank_setenv(task->spank, "SLURM_NODELIST", list, 1);
        spank_setenv(task->spank, "SLURM_JOB_NODELIST", list, 1);
        spank_setenv(task->spank, "SLURM_JOB_NUM_NODES", count, 1);
    }
    free(list);
}

/* Programs read it as "is there something to resume?", so our restarts must count too. */
static void count_restarts(const struct task *task)
{
    char count[16];

    snprintf(count, sizeof count, "%u", task->node->handoff.restart_count);
    spank_setenv(task->spank, "SLURM_RESTART_COUNT", count, 1);
}

/* The wait between two attempts happens here, so that scancel and Slurm's warning find a step. */
static int begin_attempt(const struct task *task, struct error *err)
{
    enum { POLL_MS = 200 };
    const struct node *node = task->node;
    int64_t deadline = clock_now() + node->handoff.delay * 1000LL;

    if (!tag_set(tag_for_node(node->handoff.tag, node->name)) &&
        !strstr(internals_proctrack(), "cgroup"))
        return error_set(err,
                         "a run cannot mark its processes (%s); ask an admin to lift 'ulimit -x'",
                         strerror(errno));
    while (clock_now() < deadline && shared_state(&node->shared) == SHARED_WAITING)
        poll(NULL, 0, POLL_MS);
    return 0;
}

static void write_brief(struct task *task)
{
    const struct node *node = task->node;
    struct node_brief *brief = &task->brief;

    *brief = (struct node_brief){.handoff = node->handoff,
                                 .step_gpus = node->gpus,
                                 .own_gpus = task->facts.gpus,
                                 .job_id = task->facts.job_id,
                                 .tasks = node->shared.tasks,
                                 .rank = task->facts.rank,
                                 .local_rank = task->facts.local_rank,
                                 .program_kind = task->layout.program.kind,
                                 .is_in_image = helper_is_in_image(node->host_root)};
    spank_get_item(task->spank, S_JOB_STEPID, &brief->step_id);
    TEXT_COPY(brief->name, node->name);
    TEXT_COPY(brief->cgroups, node->cgroups);
    TEXT_COPY(brief->proctrack, internals_proctrack());
}

static int prepare_watch(struct task *task, struct error *err)
{
    write_brief(task);
    if (task->facts.local_rank != 0 || task->node->mode != NODE_LINKED)
        return 0;
    return watch_start_node(task->node, &task->brief, task->facts.env, err);
}

static int prepare(struct task *task)
{
    const struct settings *settings = &task->node->handoff.settings;
    struct error err;

    if (read_facts(task, &err) < 0 || read_rules(task, &err) < 0)
        return node_fail(task->node, task->facts.local_rank, &err, false);
    if (task->node->handoff.tag && begin_attempt(task, &err) < 0)
        return node_fail(task->node, task->facts.local_rank, &err, false);
    read_layout(task);
    if (task->node->handoff.watch && prepare_watch(task, &err) < 0)
        return node_fail(task->node, task->facts.local_rank, &err, false);
    if (node_join(task->node, &task->facts, &task->layout) < 0)
        return -1;
    task->facts.needs_prompt_output =
        task->node->shared.data->answer.watch && (settings->stall_limit || settings->progress[0]);
    if (set_variables(task, &err) < 0)
        return node_fail(task->node, task->facts.local_rank, &err, false);
    return 0;
}

static void start_watch(struct task *task)
{
    char **env = NULL;
    char pid[16];

    spank_get_item(task->spank, S_JOB_ENV, &env);
    watch_start_task(task->node, &task->brief, env);
    snprintf(pid, sizeof pid, "%d", getpid());
    spank_setenv(task->spank, "SLURM_TASK_PID", pid, 1);
}

void task_prepare(spank_t spank, struct node *node, const struct site *site)
{
    struct task task = {.spank = spank, .node = node};
    struct error err;

    if (handoff_read(&node->handoff, node->handoff_text, site->count, site->words, &err) < 0)
        node->failure = err;
    begin_waiting(&node->handoff);
    log_set_levels(node->handoff.settings.quiet, node->handoff.settings.verbose);
    /* Under `optional` Slurm would run the program after a failed hook. */
    if (prepare(&task) < 0)
        _exit(EXIT_FAILURE);
    rules_free(&task.rules);
    buf_free(&task.settings);
    if (node->handoff.restart_count)
        count_restarts(&task);
    if (node->handoff.left_nodes_out)
        hide_left_out_nodes(&task);
    if (node->shared.data->answer.watch)
        start_watch(&task);
    end_waiting();
}
