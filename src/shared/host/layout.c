#include "host/layout.h"

#include <stdio.h>
#include <string.h>

#include "job/fold.h"
#include "plan/builtin.h"
#include "plan/marker.h"
#include "util/env.h"
#include "util/text.h"

static void describe(struct checkin *checkin, const struct layout *layout)
{
    const struct gpus *gpus = layout->gpus;
    struct buf ranks = {0};

    fold_ranks(&ranks, layout->ranks, checkin->tasks);
    char devices[72] = "no GPU";
    if (gpus->count)
        snprintf(devices, sizeof devices, "GPUs %.60s%s", gpus->ids,
                 strlen(gpus->ids) > 60 ? "..." : "");
    snprintf(checkin->detail, sizeof checkin->detail, "rank%s %.80s, %s",
             text_plural(checkin->tasks), buf_text(&ranks), devices);
    buf_free(&ranks);
}

static void notice_gpus(struct checkin *checkin, const struct layout *layout,
                        struct gpu_usage usage)
{
    uint32_t gpus = layout->gpus->count;
    /* The notice would recommend profile=bound-gpu, which this user already has. */
    bool mended = rules_assign(layout->rules, "LOCAL_RANK");

    for (uint32_t i = 0; !mended && i < checkin->tasks; i++) {
        uint32_t seen = layout->choices[i].count;
        if (seen && seen < gpus && i >= seen) {
            checkin_notice(checkin, NOTICE_BOUND_GPUS, seen, gpus, "");
            break;
        }
    }
    if (usage.unsure && usage.tasks <= gpus)
        checkin_notice(checkin, NOTICE_UNSURE_GPUS, 0, 0, "");
    else if (gpus && usage.used < usage.tasks)
        checkin_notice(checkin, NOTICE_SHARED_GPUS, usage.unsure ? gpus : usage.used, usage.tasks,
                       "");
    if (layout->program.kind == PROGRAM_PYTHON && layout->tasks_defaulted && checkin->tasks == 1 &&
        layout->choices[0].count > 1)
        checkin_notice(checkin, NOTICE_IDLE_GPUS, layout->choices[0].count, 0, "");
}

/* At most one: the later ones would follow from the first. */
static void notice_launcher(struct checkin *checkin, const struct layout *layout)
{
    const struct program *program = &layout->program;
    uint32_t gpus = layout->gpus->count;
    uint32_t workers = 0;

    for (uint32_t i = 0; i < checkin->tasks; i++)
        workers +=
            program->workers == PROGRAM_ALL_GPUS ? layout->choices[i].count : program->workers;
    if (checkin->tasks > 1 && gpus && workers > gpus)
        checkin_notice(checkin, NOTICE_MANY_WORKERS, workers, gpus, program->name);
    else if (program->nodes > 1 && program->nodes < checkin->world_size)
        checkin_notice(checkin, NOTICE_MANY_AGENTS, program->nodes, checkin->world_size,
                       program->name);
    else if (program->ignores_step && layout->program_tasks > 1)
        checkin_notice(checkin, NOTICE_OWN_WORLDS, 0, 0, program->name);
    else if (program->fixed_rank[0] && layout->program_tasks > 1)
        checkin_notice(checkin, NOTICE_FIXED_RANK, 0, 0, program->fixed_rank);
}

/* A container's hook may have set the variable since the launch. That value is not the user's. */
static void copy_users_value(char *to, size_t size, char *const *env, const char *name,
                             const char *launched)
{
    const char *value = marker_users_value(env, name);

    text_copy(to, size, text_or_empty(value));
    if (launched && strcmp(to, launched) != 0)
        *to = '\0';
}

int layout_check_in(struct checkin *checkin, struct hostlist *nodes, const struct layout *layout,
                    const struct facts *facts, struct error *err)
{
    const struct launched_master *launched = layout->launched;

    *checkin = (struct checkin){.world_size = facts->world_size, .tasks = facts->local_world_size};
    TEXT_COPY(checkin->node, facts->node_name);
    if (hosts_expand(nodes, layout->list, err) < 0)
        return -1;
    if (!hosts_find(nodes, facts->node_name, &checkin->list_index))
        return error_set(err,
                         "SLURMD_NODENAME '%.64s' is not in SLURM_STEP_NODELIST '%.64s'; leave "
                         "both as Slurm sets them",
                         facts->node_name, layout->list);
    checkin->wants_order = env_fits(NODELIST_VARIABLE, nodes->names.len - 1);
    describe(checkin, layout);
    checkin->first_rank = layout->ranks[0]; /* describe() has sorted them */

    struct gpu_usage usage = gpu_choose(layout->choices, checkin->tasks, layout->gpus->count);
    if (layout->program.kind == PROGRAM_MPI)
        return 0;
    copy_users_value(checkin->users_addr, sizeof checkin->users_addr, facts->env, "MASTER_ADDR",
                     launched ? launched->addr : NULL);
    copy_users_value(checkin->users_port, sizeof checkin->users_port, facts->env, "MASTER_PORT",
                     launched ? launched->port : NULL);
    if (!checkin->wants_order)
        checkin_notice(checkin, NOTICE_LONG_LIST, nodes->count, 0, "");
    if (layout->program.kind == PROGRAM_LAUNCHER)
        notice_launcher(checkin, layout);
    else
        notice_gpus(checkin, layout, usage);
    return 0;
}
