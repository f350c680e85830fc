/* All that a node reads from a job's environment. Input: one variable a line. */
#include "fuzz.h"
#include "net/address.h"
#include "plan/plan.h"
#include "proto/messages.h"
#include "util/env.h"

#define VARIABLES_MAX 32

static void check_in(const struct facts *facts, const struct gpus *step, const struct rules *rules)
{
    const struct seat seats[] = {seat_of(facts), seat_of(facts)};
    struct checkin checkin;
    struct hostlist nodes;
    struct error err;

    if (checkin_fill(&checkin, &nodes, "n[1-3]", facts, seats, step, rules, &err) < 0)
        fuzz_check_error(&err);
    hosts_free(&nodes);
}

static void read_all(char *const *env, uint32_t turn)
{
    const struct gpus step = gpus_read(env, NULL);
    const struct gpu_share share = {2, step.count, turn};
    struct facts facts = {
        .local_world_size = 2, .gpus = gpus_read(env + !!*env, &step), .env = env};
    struct rules rules = {0};
    struct ticket ticket;
    union endpoint endpoint;
    struct plan plan;
    struct error err;

    if (ticket_read(&ticket, env_get_or(env, TICKET_VARIABLE, "")))
        assert(ticket.port >= 1024 && strlen(ticket.token) == TOKEN_LEN);
    address_parse(&endpoint, env_get_or(env, "SLURM_SRUN_COMM_HOST", ""), 1);
    if (facts.gpus.count)
        assert(gpus_pick(&facts.gpus, &share) < facts.gpus.count || facts.gpus.unfiltered);
    if (facts_read_slurm(&facts, env, &err) < 0)
        fuzz_check_error(&err);
    if (rules_decode(&rules, env_get_or(env, RULES_VARIABLE, ""), &err) < 0)
        fuzz_check_error(&err);
    check_in(&facts, &step, &rules);
    if (plan_make(&plan, &facts, &rules, turn % 2 ? PLAN_FRESH : PLAN_ON_TOP, &err) < 0)
        fuzz_check_error(&err);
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
