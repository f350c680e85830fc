/* A profile's whole way: the file, the form that srun sends, and the plan. */
#include "config/profile.h"
#include "fuzz.h"
#include "plan/plan.h"

static void check_journey(const struct rules *rules)
{
    char *env[] = {"PATH=/bin", "A=", NULL};
    const struct facts facts = {.gpus = {"0", "cuda", 1, false}, .nodelist = "a,b", .env = env};
    struct buf encoded = {0};
    struct rules decoded = {0};
    struct plan plan;
    struct error err;

    rules_encode(&encoded, rules);
    int rc = rules_decode(&decoded, buf_text(&encoded), &err);
    assert(rc == 0 && decoded.count == rules->count);
    for (size_t i = 0; i < decoded.count; i++)
        assert(strcmp(decoded.items[i].template, rules->items[i].template) == 0);
    if (plan_make(&plan, &facts, &decoded, PLAN_FRESH, &err) < 0)
        fuzz_check_error(&err);
    plan_free(&plan);
    rules_free(&decoded);
    buf_free(&encoded);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct rules rules = {0};
    struct error err;

    if (profile_parse(&(struct profile_reader){&rules, "/{home", NULL}, "p", "p.profile",
                      (const char *)data, size, &err) < 0)
        fuzz_check_error(&err);
    else
        check_journey(&rules);
    rules_free(&rules);
    return 0;
}
