#include "cli/process.h"

#include <glob.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/batch.h"
#include "config/profile_dirs.h"
#include "plan/marker.h"
#include "step/guess.h"
#include "step/local.h"
#include "util/env.h"
#include "util/log.h"
#include "util/text.h"

#define PRETEND_GPUS_MAX 1024U

static uint32_t own_cpus(void)
{
    cpu_set_t cpus;

    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (uint32_t)CPU_COUNT(&cpus) : 1;
}

/* GPUs 0 to count - 1. */
static struct gpus number_gpus(struct buf *ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buf_printf(ids, "%s%zu", i ? "," : "", i);
    return (struct gpus){buf_text(ids), count ? "cuda" : "cpu", (uint32_t)count, false};
}

/* Outside Slurm no variable need name the GPUs. */
static struct gpus own_gpus(struct buf *ids)
{
    glob_t devices = {0};
    size_t count = glob("/dev/nvidia[0-9]*", 0, NULL, &devices) == 0 ? devices.gl_pathc : 0;
    const struct gpus all = number_gpus(ids, count);

    globfree(&devices);
    return gpus_read(environ, &all);
}

/* With no word from the node's other tasks, assume that they see as many GPUs as this one. */
static void pick_device(struct facts *facts, uint32_t step_gpus)
{
    const struct gpu_share share = {facts->local_world_size, step_gpus, facts->local_rank};

    if (facts->gpus.count)
        facts->device_index = gpus_pick(&facts->gpus, &share);
}

int situation_begin(struct situation *situation, int count, char **words, struct error *err)
{
    const struct settings *settings = &situation->settings;
    struct library library;

    if (settings_parse_words(&situation->settings, count, words, SETTINGS_USER, err) < 0)
        return -1;
    gethostname(situation->host.name, sizeof situation->host.name - 1);
    situation->facts = (struct facts){
        .world_size = 1,
        .local_world_size = 1,
        .cpus = own_cpus(),
        .hostname = situation->host.name,
        .node_name = situation->host.name,
        .interface = settings->interface[0] ? settings->interface : NULL,
        .python_dir = PYTHON_DIR,
        .env = environ,
    };
    library_init(&library, environ);
    return settings->off ? 0 : library_load(&library, settings, &situation->rules, err);
}

/* The variables that the plugin and torchrun both set. */
static int read_launched(struct situation *situation, uint32_t port_count, struct error *err)
{
    struct facts *facts = &situation->facts;
    struct world *world = &facts->world;
    const struct {
        const char *name;
        uint32_t low;
        uint32_t *value;
    } numbers[] = {
        {"RANK", 0, &facts->rank},
        {"WORLD_SIZE", 1, &facts->world_size},
        {"LOCAL_RANK", 0, &facts->local_rank},
        {"LOCAL_WORLD_SIZE", 1, &facts->local_world_size},
        {"GROUP_RANK", 0, &world->node_rank},
        {"GROUP_WORLD_SIZE", 1, &world->num_nodes},
        {"MASTER_PORT", 0, &world->master_port},
    };

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (env_get_u32(environ, numbers[i].name, numbers[i].low, TASKS_MAX, numbers[i].value,
                        err) < 0)
            return -1;
    world->port_count = port_count;
    TEXT_COPY(world->master_addr, env_get_or(environ, "MASTER_ADDR", ""));
    TEXT_COPY(world->gloo_interface, situation->settings.interface);
    text_to_u32(getenv("IDR_TORCH_CPUS"), 1, UINT32_MAX, &facts->cpus);
    facts->nodelist =
        env_get_or(environ, NODELIST_VARIABLE, world->num_nodes == 1 ? facts->hostname : NULL);
    facts->gpus = own_gpus(&situation->gpu_ids);
    pick_device(facts, facts->gpus.count);
    return 0;
}

static int read_flagged(struct situation *situation, uint32_t port_count, struct error *err)
{
    struct facts *facts = &situation->facts;
    const char *device = env_get_or(environ, "IDR_TORCH_DEVICE", "");
    const char *index = strchr(device, ':');

    situation->scope = PLAN_PROFILES;
    if (read_launched(situation, port_count, err) < 0)
        return -1;
    /* A profile may have changed LOCAL_RANK. */
    if (facts->job_id)
        text_to_u32(getenv("SLURM_LOCALID"), 0, LOCAL_TASKS_MAX, &facts->local_rank);
    facts->gpus.ids = env_get_or(environ, "IDR_TORCH_GPU_IDS", "");
    facts->gpus.count = text_count_fields(facts->gpus.ids);
    facts->gpus.kind = text_starts_with(device, "xpu") ? "xpu" : "cuda";
    text_to_u32(index ? index + 1 : NULL, 0, UINT32_MAX, &facts->device_index);
    return 0;
}

static int offer_ports(struct situation *situation, struct checkin *checkin, struct error *err)
{
    const struct settings *settings = &situation->settings;
    const struct facts *facts = &situation->facts;

    /* Only a task that has no other to agree with may take any block. */
    if (facts->rank == 0 && alone_claim(&situation->ports, settings, facts->world_size == 1,
                                        facts->job_id, facts->step_id, err) < 0)
        return -1;
    checkin->port = facts->rank == 0 ? situation->ports.first
                                     : guess_port(settings, facts->job_id, facts->step_id);
    checkin->port_count = settings->port ? 1 : PORT_BLOCK;
    return 0;
}

/* As rendezvous=off does. `ranks` are those of this node's tasks. */
static int settle(struct situation *situation, const char *list, const char *ranks,
                  const struct gpus *step, struct error *err)
{
    struct facts *facts = &situation->facts;
    struct seat *seats = calloc(facts->local_world_size, sizeof *seats);
    struct hostlist nodes = {0};
    struct checkin checkin;

    if (!seats)
        return error_set(err, "out of memory");
    for (uint32_t i = 0; i < facts->local_world_size; i++) {
        seats[i] = seat_of(facts);
        seats[i].rank = (uint32_t)strtoul(ranks, NULL, 10);
        ranks += strcspn(ranks, ",") + 1;
    }
    pick_device(facts, step->count);
    bool good =
        checkin_fill(&checkin, &nodes, list, facts, seats, step, &situation->rules, err) == 0 &&
        host_offer(&situation->host, &situation->settings, &checkin, err) == 0 &&
        offer_ports(situation, &checkin, err) == 0 &&
        alone_settle(facts, &checkin, &nodes, &situation->host, &situation->settings, say, err) ==
            0;
    if (good && checkin.wants_order) {
        hosts_join(&situation->nodelist, &nodes, NULL, nodes.count);
        facts->nodelist = situation->nodelist.data;
    }
    hosts_free(&nodes);
    free(seats);
    return good ? buf_check(&situation->nodelist, err) : -1;
}

static int read_plain_srun(struct situation *situation, struct error *err)
{
    struct facts *facts = &situation->facts;
    const char *ranks = env_get_or(environ, "SLURM_GTIDS", "");
    const char *step_ids = getenv("SLURM_STEP_GPUS");

    situation->source = "guessed from Slurm's variables, as rendezvous=off does";
    facts->local_world_size = text_count_fields(ranks);
    if (!facts->local_world_size || facts->local_world_size > LOCAL_TASKS_MAX)
        return error_set(err,
                         "SLURM_GTIDS is '%.64s', not 1 to %u ranks; leave it as Slurm sets it",
                         ranks, LOCAL_TASKS_MAX);
    if (facts_read_slurm(facts, environ, err) < 0 ||
        env_get_u32(environ, "SLURM_LOCALID", 0, facts->local_world_size - 1, &facts->local_rank,
                    err) < 0)
        return -1;
    facts->cpus = 1;
    text_to_u32(getenv("SLURM_CPUS_PER_TASK"), 1, UINT32_MAX, &facts->cpus);
    facts->gpus = gpus_read(environ, NULL);

    struct gpus step = facts->gpus;
    if (step.count && text_count_fields(step_ids) > step.count)
        step = (struct gpus){step_ids, step.kind, text_count_fields(step_ids), false};
    host_look_up(&situation->host, env_get_or(environ, "SLURM_SRUN_COMM_HOST", ""));
    return settle(situation, env_get_or(environ, "SLURM_STEP_NODELIST", ""), ranks, &step, err);
}

int situation_find(struct situation *situation, bool fresh, struct error *err)
{
    struct facts *facts = &situation->facts;
    bool in_step = !batch_is_running() &&
                   text_to_u32(getenv("SLURM_STEP_ID"), 0, STEP_ID_MAX, &facts->step_id) &&
                   text_to_u32(getenv("SLURM_JOB_ID"), 1, UINT32_MAX, &facts->job_id);
    uint32_t reserved = marker_ports_of(getenv(MARKER_VARIABLE), facts->job_id, facts->step_id);

    if (in_step)
        facts->node_name = env_get_or(environ, "SLURMD_NODENAME", facts->node_name);
    if (getenv("TORCHELASTIC_RUN_ID")) {
        situation->source = "kept from torchrun";
        situation->scope = PLAN_ON_TOP;
        return read_launched(situation, reserved ? reserved : 1, err);
    }
    if (reserved && (in_step || !fresh)) {
        situation->source = "kept from srun --idr-torch or idr-torch run";
        return read_flagged(situation, reserved, err);
    }
    if (in_step)
        return read_plain_srun(situation, err);
    /* No name is looked up: a laptop's may take seconds to fail, and loopback always works. */
    situation->source = "no launcher: a world of one";
    facts->gpus = own_gpus(&situation->gpu_ids);
    return settle(situation, facts->node_name, "0", &facts->gpus, err);
}

static int read_number(const char *option, const char *text, uint32_t low, uint32_t high,
                       uint32_t *value, struct error *err)
{
    if (!text || text_to_u32(text, low, high, value))
        return 0;
    return error_set(err, "'%s %.64s' is not valid; give a number from %u to %u", option, text, low,
                     high);
}

static int pretend_on(struct situation *situation, const struct pretence *pretence,
                      const struct hostlist *nodes, struct error *err)
{
    struct facts *facts = &situation->facts;
    uint32_t most = TASKS_MAX / nodes->count;
    uint32_t gpus = 0;

    if (read_number("--tasks-per-node", pretence->tasks_per_node, 1,
                    most < LOCAL_TASKS_MAX ? most : LOCAL_TASKS_MAX, &facts->local_world_size,
                    err) < 0 ||
        read_number("--gpus-per-node", pretence->gpus_per_node, 0, PRETEND_GPUS_MAX, &gpus, err) <
            0)
        return -1;
    facts->world_size = nodes->count * facts->local_world_size;
    if (read_number("--rank", pretence->rank, 0, facts->world_size - 1, &facts->rank, err) < 0)
        return -1;

    const struct checkin place = {.first_rank = facts->rank,
                                  .list_index = facts->rank / facts->local_world_size};
    facts->local_rank = facts->rank % facts->local_world_size;
    facts->cpus = 1;
    facts->gpus = number_gpus(&situation->gpu_ids, gpus);
    pick_device(facts, gpus);
    TEXT_COPY(situation->host.name, hosts_name(nodes, place.list_index));
    hosts_join(&situation->nodelist, nodes, NULL, nodes->count);
    facts->nodelist = situation->nodelist.data;
    if (guess_world(&facts->world, &place, nodes, &situation->settings, facts, err) < 0)
        return -1;
    TEXT_COPY(facts->world.gloo_interface, situation->settings.interface);
    return buf_check(&situation->nodelist, err);
}

int situation_pretend(struct situation *situation, const struct pretence *pretence,
                      struct error *err)
{
    struct hostlist nodes;
    int rc = hosts_expand(&nodes, pretence->nodes ? pretence->nodes : situation->host.name, err);

    situation->source = "a pretend step; a real one gets a numeric address and reserved ports";
    if (rc == 0)
        rc = pretend_on(situation, pretence, &nodes, err);
    hosts_free(&nodes);
    return rc;
}

void situation_free(struct situation *situation)
{
    ports_release(&situation->ports);
    rules_free(&situation->rules);
    buf_free(&situation->nodelist);
    buf_free(&situation->gpu_ids);
}
