/* All that runs as root. Nothing here fails a hook: errors are kept for the tasks to tell. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hooks.h"
#include "job/slurm_env.h"
#include "link/hold.h"
#include "util/env.h"
#include "util/file.h"
#include "util/log.h"
#include "util/text.h"

struct step {
    char **env;
    uid_t user;
    uint32_t job_id;
    uint32_t id;
    uint32_t local_tasks;
    struct settings site; /* the node's own line */
    bool has_first_task;  /* of its heterogeneous component */
};

static struct step read_step(spank_t spank)
{
    struct step step = {.id = UINT32_MAX, .user = (uid_t)-1};
    uint32_t local_id;

    spank_get_item(spank, S_JOB_ENV, &step.env);
    spank_get_item(spank, S_JOB_UID, &step.user);
    spank_get_item(spank, S_JOB_ID, &step.job_id);
    spank_get_item(spank, S_JOB_STEPID, &step.id);
    spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &step.local_tasks);
    step.has_first_task =
        spank_get_item(spank, S_JOB_GLOBAL_TO_LOCAL_ID, 0U, &local_id) == ESPANK_SUCCESS;
    return step;
}

static void to_slurmd_log(const char *line)
{
    slurm_info(MESSAGE_PREFIX "%s", line);
}

static void name_step(struct node *node, const struct step *step)
{
    const char *user = env_get_or(step->env, "SLURM_JOB_USER", "");

    /* The job's copy of this variable is still stale, but slurmstepd's own is not. */
    TEXT_COPY(node->name, env_get_or(environ, "SLURMD_NODENAME", node->host.name));
    snprintf(node->step, sizeof node->step, "step=%u.%u user=%.32s uid=%u", step->job_id, step->id,
             text_made_of(user, TEXT_ALNUM ".-_@") ? user : "?", step->user);
    log_set_outlets(NULL, to_slurmd_log);
}

/*
 * Connecting now, not in a task, lets srun see at once when this slurmstepd dies. slurmd has
 * written the address; of what the user could forge we take only a high port and hex digits.
 */
static void connect_to_srun(struct node *node, const struct step *step)
{
    const char *text = env_get(step->env, TICKET_VARIABLE);
    struct ticket ticket;

    if (!step->site.rendezvous_off && text && ticket_read(&ticket, text))
        node_connect(node, &ticket, step->user);
}

static void look_up_own_name(struct node *node, const struct step *step)
{
    uint32_t tasks;
    bool only_node = text_to_u32(env_get(step->env, "SLURM_STEP_NUM_TASKS"), step->local_tasks,
                                 step->local_tasks, &tasks);
    const struct handoff *handoff = &node->handoff;
    bool allows_auto = !handoff->names_interface;

    if (step->site.interface[0] && !handoff->has_users_interface)
        allows_auto = interfaces_allow_auto(step->site.interface);
    if (allows_auto &&
        host_needs_look_up(step->env, step->has_first_task && !handoff->has_addr, only_node))
        host_look_up(&node->host);
}

static void prepare(struct node *node, const struct step *step, const char *handoff)
{
    node_init(node, step->local_tasks);
    node->handoff_text = handoff ? strdup(handoff) : NULL;
    handoff_read_numbers(&node->handoff, handoff);
    if (node->handoff.watch)
        node_expect_watcher(node);
    host_init(&node->host, env_get_or(step->env, "SLURM_SRUN_COMM_HOST", ""));
    name_step(node, step);
    connect_to_srun(node, step);
    look_up_own_name(node, step);
    /* Tasks see only their own GPUs, and Slurm frees this environment before they run. */
    node->gpus = gpus_read_step(step->env);
    TEXT_COPY(node->launched.addr, env_get_or(step->env, "MASTER_ADDR", ""));
    TEXT_COPY(node->launched.port, env_get_or(step->env, "MASTER_PORT", ""));
}

void stepd_note_host(struct node *node)
{
    struct buf cgroups = {0};

    if (!node->handoff.watch)
        return;
    node->host_root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    TEXT_COPY(node->cgroups, file_read_kernel(&cgroups, "/proc/self/cgroup"));
    buf_free(&cgroups);
}

void stepd_await_holds(spank_t spank, int status)
{
    /* Slurm's own SIGKILL normally ends the wait, KillWait after its SIGTERM. */
    enum { MARGIN_SECONDS = 2 };
    const struct step step = read_step(spank);

    hold_await(step.job_id, step.user, status,
               (int)(internals_kill_wait() + MARGIN_SECONDS) * 1000);
}

struct node *stepd_prepare(spank_t spank, const char *option, const struct site *site)
{
    static struct node node;
    struct step step = read_step(spank);
    struct error unused;

    /* The batch script, the extern step and salloc's shell get nothing. */
    if (step.id > STEP_ID_MAX || !step.local_tasks)
        return NULL;
    const char *text = env_get(step.env, HANDOFF_VARIABLE);
    bool is_off = text ? !*text : strcmp(option, "off") == 0;
    if (is_off) {
        spank_unsetenv(spank, RULES_VARIABLE);
    } else {
        /* The tasks read the line again, and say what is wrong with it. */
        step.site = settings_defaults;
        layers_add_words(&step.site, site->count, site->words, FROM_SITE, &unused);
        prepare(&node, &step, text);
    }
    spank_unsetenv(spank, TICKET_VARIABLE);
    spank_unsetenv(spank, HANDOFF_VARIABLE);
    if (is_off)
        return NULL;
    return &node;
}
