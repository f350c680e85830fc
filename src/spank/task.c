/* task_init: the user's own process, just before it becomes the program. */
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "plan/plan.h"
#include "spank/hooks.h"
#include "util/env.h"
#include "util/text.h"

static void become_killable(void)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    struct sigaction action;

    /* proctrack/linuxproc spares every process that is called slurmstepd. */
    prctl(PR_SET_NAME, "idr-torch-wait");
    /* Drop slurmstepd's handlers now, as exec would. */
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            signal(signals[i], SIG_DFL);
}

static int read_facts(struct facts *facts, spank_t spank, const struct node *node,
                      struct error *err)
{
    char **env = NULL;
    int local_rank = 0;

    spank_get_item(spank, S_JOB_ENV, &env);
    spank_get_item(spank, S_TASK_ID, &local_rank);
    *facts = (struct facts){
        .local_rank = (uint32_t)local_rank,
        .local_world_size = node->board.tasks,
        .cpus = 1,
        .gpus = gpus_read(env, &node->gpus),
        .hostname = node->host.name,
        .interface = node->settings.interface[0] ? node->settings.interface : NULL,
        .python_dir = PYTHON_DIR,
        .env = env,
    };
    spank_get_item(spank, S_STEP_CPUS_PER_TASK, &facts->cpus);
    if (facts_read_slurm(facts, env, err) < 0)
        return -1;
    return node->failure.text[0] ? error_set(err, "%s", node->failure.text) : 0;
}

static int read_rules(struct rules *rules, const struct facts *facts,
                      const struct settings *settings, struct error *err)
{
    const char *text = env_get(facts->env, RULES_VARIABLE);
    struct plan trial;

    if (!settings->profile_count)
        return 0;
    if (!text)
        return error_set(err,
                         "'profile=%s' did not come from srun; give srun's host the same "
                         "plugstack.conf as the nodes",
                         settings->profiles[0]);
    if (rules_decode(rules, text, err) < 0)
        return -1;
    /* A plan that cannot be made must fail now, while the other nodes still wait. */
    int rc = plan_make(&trial, facts, rules, PLAN_FRESH, err);
    plan_free(&trial);
    return rc;
}

static int apply(spank_t spank, const struct plan *plan, struct error *err)
{
    spank_unsetenv(spank, RULES_VARIABLE);
    for (size_t i = 0; i < plan->count; i++) {
        const struct plan_item *item = &plan->items[i];
        spank_err_t rc = item->value ? spank_setenv(spank, item->name, item->value, 1)
                                     : spank_unsetenv(spank, item->name);
        if (rc != ESPANK_SUCCESS)
            return error_set(err, "Slurm refused to set %s (%s); see the slurmd log", item->name,
                             spank_strerror(rc));
    }
    return 0;
}

static int prepare(spank_t spank, struct node *node, struct rules *rules, struct plan *plan)
{
    struct facts facts;
    struct error err;

    if (read_facts(&facts, spank, node, &err) < 0 ||
        read_rules(rules, &facts, &node->settings, &err) < 0)
        return node_fail(node, &facts, &err);
    if (node_join(node, &facts, rules, env_get_or(facts.env, "SLURM_STEP_NODELIST", "")) < 0)
        return -1;
    if (plan_make(plan, &facts, rules, PLAN_FRESH, &err) < 0 || apply(spank, plan, &err) < 0)
        return node_fail(node, &facts, &err);
    return 0;
}

void task_prepare(spank_t spank, struct node *node)
{
    struct rules rules = {0};
    struct plan plan = {0};

    become_killable();
    /* Under `optional` Slurm would run the program after a failed hook. */
    if (prepare(spank, node, &rules, &plan) < 0)
        _exit(EXIT_FAILURE);
    plan_free(&plan);
    rules_free(&rules);
}
