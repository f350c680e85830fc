/* All that a node reads from a job's environment. Input: one variable a line. */
#include "config/handoff.h"
#include "fuzz.h"
#include "host/layout.h"
#include "job/slurm_env.h"
#include "net/address.h"
#include "plan/plan.h"
#include "proto/ticket.h"
#include "util/env.h"

#define VARIABLES_MAX 32

static void check_in(struct facts *facts, const struct gpus *step, const struct rules *rules)
{
    struct gpu_choice choices[2];
    /* The variables serve as a command line too. */
    const struct layout layout = {.list = "n[1-3]",
                                  .ranks = (uint32_t[]){0, 1},
                                  .choices = choices,
                                  .gpus = step,
                                  .rules = rules,
                                  .launched = &(struct launched_master){0},
                                  .program = program_read(facts->env),
                                  .program_tasks = 2,
                                  .tasks_defaulted = true};
    struct checkin checkin;
    struct hostlist nodes;
    struct error err;

    for (uint32_t i = 0; i < 2; i++)
        choices[i] = gpu_choice_of(&facts->gpus, step, gpu_binding(facts->env, i, step->count));
    if (layout_check_in(&checkin, &nodes, &layout, facts, &err) < 0)
        fuzz_check_error(&err);
    facts->gpu_position = choices[1].position;
    assert(facts->gpu_position < facts->gpus.count || !facts->gpu_position);
    hosts_free(&nodes);
}

static void read_all(char *const *env, uint32_t turn)
{
    const struct gpus step = gpus_read_step(env);
    struct facts facts = {
        .local_world_size = 2, .gpus = gpus_read(env + !!*env, &step), .env = env};
    struct rules rules = {0};
    struct handoff handoff;
    struct ticket ticket;
    union endpoint endpoint;
    struct plan plan;
    struct error err;

    if (ticket_read(&ticket, env_get_or(env, TICKET_VARIABLE, "")))
        assert(ticket.port >= 1024 && strlen(ticket.token) == TOKEN_LEN);
    address_parse(&endpoint, env_get_or(env, "SLURM_SRUN_COMM_HOST", ""), 1);
    if (handoff_read(&handoff, env_get(env, HANDOFF_VARIABLE), 0, NULL, &err) < 0)
        fuzz_check_error(&err);
    if (slurm_env_read(&facts, env, &err) < 0)
        fuzz_check_error(&err);
    if (rules_decode(&rules, env_get_or(env, RULES_VARIABLE, ""), &err) < 0)
        fuzz_check_error(&err);
    check_in(&facts, &step, &rules);
    if (plan_make(&plan, &facts, &rules, turn % 4, &err) < 0)
        fuzz_check_error(&err);
    plan_free(&plan);
    plan_clear(&plan, env, &err);
    plan_free(&plan);
    rules_free(&rules);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    char *env[VARIABLES_MAX + 1] = {0};
    char *rest = text;

    for (size_t i = 0; i < VARIABLES_MAX && rest; i++)
        env[i] = strsep(&rest, "\n");
    read_all(env, (uint32_t)size);
    free(text);
    return 0;
}
