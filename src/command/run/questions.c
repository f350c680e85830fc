/* The answers to the policy's questions, from Slurm and from the nodes. */
#include <stdlib.h>

#include "run/job_output.h"
#include "run/on_node.h"
#include "run/parent.h"
#include "slurm/requeue.h"
#include "slurm/side_step.h"
#include "util/clock.h"
#include "util/log.h"

/* Slurm is signalling the job's processes just now, and scontrol may be one of them. */
#define EXCLUDE_TRIES 3

void questions_forget(struct answers *answers)
{
    node_states_free(&answers->nodes);
    node_set_free(&answers->swept);
    node_set_free(&answers->stuck);
    node_set_free(&answers->spares);
    node_set_free(&answers->bad_spares);
    *answers = (struct answers){0};
}

static bool ask_job(struct parent *parent)
{
    struct situation *s = &parent->situation;

    if (!job_ask(&s->job))
        return false;
    parent->asked_at = clock_date();
    s->job_age = 0;
    if (job_has_nodes(&s->job))
        s->signalled_at = 0;
    return true;
}

static bool ask_nodes(struct situation *s)
{
    struct node_set kept = {0};
    struct node_set taken = {0};

    s->answers.knows_nodes = slurm_ask_nodes(&s->answers.nodes) != SLURM_SILENT;
    job_add_nodes(&kept, &s->job);
    node_set_add_all(&taken, &s->nodes);
    node_set_remove_all(&taken, &kept);
    node_set_add_all(&s->answers.nodes.down, &taken);
    node_set_free(&kept);
    node_set_free(&taken);
    return s->answers.knows_nodes;
}

/* Slurm lists a step until its last process has gone. Adds the other steps' nodes to `busy`. */
static bool ask_steps(struct parent *parent, struct node_set *busy)
{
    struct situation *s = &parent->situation;
    struct buf lines = {0};
    bool has_answered = job_ask_steps(&lines, &s->job);
    bool is_listed = false;
    struct step_line step;

    for (char *rest = lines.data; parser_next_step(&rest, &step);) {
        if (step.id == parent->attempt.step_id)
            is_listed = true;
        else if (busy && !side_step_is_ours(&step))
            node_set_add_list(busy, step.nodes);
    }
    s->answers.step_has_gone |= has_answered && !is_listed;
    buf_free(&lines);
    return has_answered;
}

static bool sweep(struct parent *parent, const struct node_set *nodes)
{
    struct answers *answers = &parent->situation.answers;
    size_t swept_before = answers->swept.count;
    bool is_first = !answers->has_swept;

    answers->has_swept = true;
    node_set_free(&answers->stuck);
    on_node_sweep(&answers->swept, &answers->stuck, nodes, &parent->situation.job,
                  parent->plan.tag);
    return is_first || answers->swept.count - swept_before == nodes->count;
}

/* The job's nodes that the step does not have, and that nothing speaks against. */
static bool find_idle_nodes(struct node_set *idle, struct parent *parent,
                            const struct decision *question)
{
    struct situation *s = &parent->situation;
    struct node_set taken = {0};

    node_set_add_list(&taken, parent->request.excluded);
    node_set_add_all(&taken, &s->nodes);
    node_set_add_all(&taken, s->left_out);
    node_set_add_all(&taken, &question->dropped);
    job_add_nodes(idle, &s->job);
    node_set_remove_all(idle, &taken);
    bool has_answered = !idle->count || (ask_steps(parent, &taken) && ask_nodes(s));
    node_set_add_all(&taken, &s->answers.nodes.down);
    /* A job's first step may use a drained node, as it would without us. */
    if (s->last)
        node_set_add_all(&taken, &s->answers.nodes.drained);
    node_set_remove_all(idle, &taken);
    node_set_free(&taken);
    return has_answered;
}

static bool find_spares(struct parent *parent, const struct decision *question)
{
    struct answers *answers = &parent->situation.answers;
    const struct settings *settings = &parent->request.settings;
    struct node_checks checks = {settings->site_node_check, settings->node_check};
    struct node_set idle = {0};

    /* A check that has just failed on most nodes would say nothing about the spares either. */
    if (parent->attempt.ignored_sources & 1U << HEALTH_SITE_CHECK)
        checks.sites = "";
    if (parent->attempt.ignored_sources & 1U << HEALTH_USER_CHECK)
        checks.users = "";
    answers->knows_spares = parent->request.has_fixed_nodes || parent->attempt.is_heterogeneous ||
                            parent->situation.job.count > 1;
    if (answers->knows_spares || !find_idle_nodes(&idle, parent, question)) {
        node_set_free(&idle);
        return answers->knows_spares;
    }
    node_set_remove_all(&idle, &answers->spares);
    on_node_check(&answers->spares, &answers->bad_spares, &idle, &parent->situation.job, checks);
    /* The silent ones matter only if they could make up the number. */
    answers->knows_spares = answers->spares.count >= question->spares_needed ||
                            answers->spares.count + idle.count < question->spares_needed;
    node_set_free(&idle);
    return answers->knows_spares;
}

static bool test_exclusion(struct situation *s, const struct decision *question)
{
    struct node_set all = {0};

    node_set_add_all(&all, s->left_out);
    node_set_add_all(&all, &question->bad);
    s->answers.exclusion = slurm_test_exclusion(&s->job, &all, &s->answers.refusal);
    node_set_free(&all);
    return s->answers.exclusion != EXCLUSION_UNANSWERED;
}

static void exclude(struct situation *s, const struct decision *question)
{
    struct node_set all = {0};

    if (s->answers.exclusion == EXCLUSION_POSSIBLE) {
        node_set_add_all(&all, s->left_out);
        node_set_add_all(&all, &question->bad);
    }
    for (int i = 0; i < EXCLUDE_TRIES && !slurm_exclude(&s->job, &all, s->given_back); i++)
        continue;
    s->answers.has_excluded = true;
    node_set_free(&all);
}

static void requeue(struct parent *parent)
{
    struct situation *s = &parent->situation;
    struct error err;

    job_output_keep(parent->run.attempts);
    enum requeue_answer answer = slurm_requeue(&s->job, &err);
    if (answer == REQUEUE_REFUSED || (answer == REQUEUE_NOT_NOW && s->took_requeue == NOT_ASKED))
        log_line(LOG_ERROR, "scontrol requeue failed (%s)%s", err.text,
                 answer == REQUEUE_REFUSED ? "" : ", so we ask again");
    /* A call that got no answer may have reached Slurm all the same. */
    s->took_requeue = answer == REQUEUE_REFUSED ? REPLY_NO : REPLY_YES;
    s->job_age = JOB_HAS_NEWS;
}

bool questions_answer(struct parent *parent, const struct decision *question)
{
    switch (question->next) {
    case NEXT_ASK_JOB:
        return ask_job(parent);
    case NEXT_ASK_NODES:
        return ask_nodes(&parent->situation);
    case NEXT_ASK_STEP:
        ask_steps(parent, NULL);
        return parent->situation.answers.step_has_gone;
    case NEXT_SWEEP:
        return sweep(parent, &question->unclear);
    case NEXT_FIND_SPARES:
        return find_spares(parent, question);
    case NEXT_REQUEUE:
        requeue(parent);
        return false;
    case NEXT_TEST_EXCLUSION:
        return test_exclusion(&parent->situation, question);
    default:
        exclude(&parent->situation, question);
        return true;
    }
}
