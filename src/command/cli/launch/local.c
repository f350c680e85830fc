/* Under a plain srun, or with no launcher: the plugin's path for rendezvous=off. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/launch/launchers.h"
#include "host/guess.h"
#include "job/slurm_env.h"
#include "util/env.h"
#include "util/text.h"

/* No other task tells us what it sees, so take that from --gpu-bind, or else as what we see. */
static void infer_tasks(const struct layout *layout, const struct facts *facts, const char *ranks)
{
    for (uint32_t i = 0; i < facts->local_world_size; i++) {
        uint64_t bound = gpu_binding(facts->env, i, layout->gpus->count);
        bool is_like_ours = !bound || i == facts->local_rank || !facts->gpus.count;
        uint32_t count = is_like_ours ? facts->gpus.count : (uint32_t)__builtin_popcountll(bound);
        layout->choices[i] = gpu_choice_renumbered(count, bound);
        layout->ranks[i] = (uint32_t)strtoul(ranks, NULL, 10);
        ranks += strcspn(ranks, ",") + 1;
    }
}

static int form_world(struct launch *launch, const struct layout *layout, struct error *err)
{
    struct facts *facts = &launch->facts;
    struct local_node *local = &launch->local;

    /* Only a task that has no other to agree with may take any block. */
    if (facts->world_size > 1)
        guess_avoid_known_ports(&launch->settings, facts->job_id, facts->step_id);
    if (local_check_in(local, &launch->host, layout, &launch->settings, facts,
                       facts->world_size == 1 ? PORT_IS_SENT : PORT_IS_GUESSED, err) < 0 ||
        local_world(&facts->world, local, &launch->host, &launch->settings, facts, err) < 0)
        return -1;
    facts->gpu_position = layout->choices[facts->local_rank].position;
    if (local->checkin.wants_order) {
        hosts_join(&launch->nodelist, &local->nodes, NULL, local->nodes.count);
        facts->nodelist = launch->nodelist.data;
    }
    return buf_check(&launch->nodelist, err);
}

/* `ranks` are those of this node's tasks. */
static int guess(struct launch *launch, const char *list, const char *ranks,
                 const struct gpus *step, struct error *err)
{
    struct facts *facts = &launch->facts;
    const struct layout layout = {.list = list,
                                  .ranks = calloc(facts->local_world_size, sizeof *layout.ranks),
                                  .choices =
                                      calloc(facts->local_world_size, sizeof *layout.choices),
                                  .gpus = step,
                                  .rules = &launch->rules,
                                  .program = launch->program,
                                  .program_tasks = facts->world_size};
    int rc = layout.ranks && layout.choices ? 0 : error_set(err, "out of memory");

    facts->launcher_has_own_world = program_has_own_world(&launch->program, facts->world_size);
    if (rc == 0) {
        infer_tasks(&layout, facts, ranks);
        rc = form_world(launch, &layout, err);
    }
    free(layout.ranks);
    free(layout.choices);
    return rc;
}

/* A task's variables give the number of its step's GPUs here. The ids may be those of the job. */
static struct gpus step_gpus(void)
{
    const char *job_ids = getenv("SLURM_JOB_GPUS");
    struct gpus own = gpus_read(environ, NULL);
    uint32_t count = 0;

    text_to_u32(getenv("SLURM_GPUS_ON_NODE"), 0, UINT16_MAX, &count);
    if (count <= own.count)
        return own;
    struct gpus step = gpus_numbered(count);
    if (text_count_fields(job_ids) == count && !gpus_are_renumbered(count))
        TEXT_COPY(step.ids, job_ids);
    return step;
}

int launch_guess_srun(struct launch *launch, struct error *err)
{
    struct facts *facts = &launch->facts;
    const char *ranks = env_get_or(environ, "SLURM_GTIDS", "");
    const struct gpus step = step_gpus();

    launch->source = "guessed from Slurm's variables, as rendezvous=off does";
    facts->local_world_size = text_count_fields(ranks);
    if (!facts->local_world_size || facts->local_world_size > LOCAL_TASKS_MAX)
        return error_set(err,
                         "SLURM_GTIDS is '%.64s', not 1 to %u ranks; leave it as Slurm sets it",
                         ranks, LOCAL_TASKS_MAX);
    if (slurm_env_read(facts, environ, err) < 0 ||
        env_get_u32(environ, "SLURM_LOCALID", 0, facts->local_world_size - 1, &facts->local_rank,
                    err) < 0)
        return -1;
    facts->gpus = gpus_read(environ, &step);

    /* On one node every task works out the master's address for itself. */
    bool only_node = facts->local_world_size == facts->world_size;
    if (interfaces_allow_auto(launch->settings.interface) &&
        host_needs_look_up(environ, only_node && !launch->settings.addr[0], only_node))
        host_look_up(&launch->host);
    return guess(launch, env_get_or(environ, "SLURM_STEP_NODELIST", ""), ranks, &step, err);
}

int launch_world_of_one(struct launch *launch, struct error *err)
{
    /* No name is looked up: a laptop's may take seconds to fail, and loopback always works. */
    launch->source = "no launcher: a world of one";
    launch->host.srun_addr[0] = '\0';
    launch_read_own_gpus(&launch->facts);
    return guess(launch, launch->facts.node_name, "0", &launch->facts.gpus, err);
}
