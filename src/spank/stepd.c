/* All that runs as root. Nothing here fails a hook: errors are kept for the tasks to tell. */
#include <stdlib.h>
#include <string.h>

#include "spank/hooks.h"
#include "step/local.h"
#include "util/env.h"
#include "util/text.h"

struct step {
    char **env;
    uid_t user;
    uint32_t job_id;
    uint32_t id;
    uint32_t nodes; /* of this heterogeneous component */
    uint32_t local_tasks;
    bool has_first_task;
};

static struct step read_step(spank_t spank)
{
    struct step step = {.id = UINT32_MAX, .user = (uid_t)-1};
    uint32_t local_id;

    spank_get_item(spank, S_JOB_ENV, &step.env);
    spank_get_item(spank, S_JOB_UID, &step.user);
    spank_get_item(spank, S_JOB_ID, &step.job_id);
    spank_get_item(spank, S_JOB_STEPID, &step.id);
    spank_get_item(spank, S_JOB_NNODES, &step.nodes);
    spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &step.local_tasks);
    step.has_first_task =
        spank_get_item(spank, S_JOB_GLOBAL_TO_LOCAL_ID, 0U, &local_id) == ESPANK_SUCCESS;
    return step;
}

static void read_settings(struct node *node, const char *option, const struct site *site)
{
    struct settings site_settings;

    if (settings_parse(&node->settings, option, SETTINGS_USER, &node->failure) == 0 &&
        settings_parse_words(&site_settings, site->count, site->words, SETTINGS_SITE,
                             &node->failure) == 0)
        settings_merge(&node->settings, &site_settings, &node->failure);
}

/*
 * Connecting now, not in a task, lets srun see at once when this slurmstepd dies. slurmd has
 * written the address; of what the user could forge we take only a high port and hex digits.
 */
static void greet_srun(struct node *node, const struct step *step)
{
    const char *text = env_get(step->env, TICKET_VARIABLE);
    struct hello hello = {.version = WIRE_VERSION, .tasks = step->local_tasks};
    struct ticket ticket;

    if (node->settings.rendezvous_off || !text || !ticket_read(&ticket, text))
        return;
    TEXT_COPY(hello.token, ticket.token);
    TEXT_COPY(hello.host, node->host.name);
    client_open(&node->client, node->host.srun_addr, &ticket, &hello, step->user, &node->failure);
}

/* Tasks see only their own GPUs, and Slurm frees this environment before they run. */
static void keep_gpus(struct node *node, const struct step *step)
{
    node->gpus = gpus_read(step->env, NULL);
    node->gpus.ids = strdup(node->gpus.ids);
    if (!node->gpus.ids)
        error_format(&node->failure, "out of memory");
}

struct node *stepd_prepare(spank_t spank, const char *option, const struct site *site)
{
    static struct node node = {.client.fd = -1};
    const struct step step = read_step(spank);

    /* The batch script, the extern step and salloc's shell get nothing. */
    if (step.id > STEP_ID_MAX || !step.local_tasks)
        return NULL;
    read_settings(&node, option, site);
    if (node.settings.off)
        return NULL;
    host_look_up(&node.host, env_get_or(step.env, "SLURM_SRUN_COMM_HOST", ""));
    greet_srun(&node, &step);
    keep_gpus(&node, &step);
    board_open(&node.board, step.local_tasks, &node.failure);
    if (step.has_first_task && !node.failure.text[0])
        alone_claim(&node.ports, &node.settings, step.nodes == 1 || !node.settings.rendezvous_off,
                    step.job_id, step.id, &node.port_failure);
    spank_unsetenv(spank, TICKET_VARIABLE);
    return &node;
}

void stepd_finish(struct node *node)
{
    ports_release(&node->ports);
    client_close(&node->client);
    board_close(&node->board);
    free((char *)node->gpus.ids);
}
