#include "run/questions.h"

#include <stdlib.h>
#include <string.h>

#include "config/report_path.h"
#include "run/checkpoint_files.h"
#include "run/job_output.h"
#include "run/on_node.h"
#include "run/step.h"
#include "slurm/requeue.h"
#include "slurm/side_step.h"
#include "util/clock.h"
#include "util/log.h"

/* Slurm is signalling the job's processes just now, and scontrol may be one of them. */
#define EXCLUDE_TRIES 3
/* The user soon hears of a look that hangs, and a slow file system then gets more time. */
#define LOOK_SECONDS 15
#define SLOW_LOOK_SECONDS 300

/* What happens while we wait for the answer makes that answer old at once. */
static bool ask_job(struct controller *c)
{
    struct situation *s = &c->situation;

    s->job_age = 0;
    if (!job_ask(&s->job)) {
        s->job_age = JOB_HAS_NEWS;
        return false;
    }
    c->asked_at = clock_date();
    if (job_has_nodes(&s->job) && s->job_age != JOB_HAS_NEWS)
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
static bool ask_steps(struct controller *c, struct node_set *busy)
{
    struct situation *s = &c->situation;
    struct buf lines = {0};
    bool has_answered = job_ask_steps(&lines, &s->job);
    bool is_listed = false;
    struct step_line step;

    for (char *rest = lines.data; parser_next_step(&rest, &step);) {
        if (step.id == c->step.attempt.step_id)
            is_listed = true;
        else if (busy && !side_step_is_ours(&step))
            node_set_add_list(busy, step.nodes);
    }
    s->answers.step_has_gone |= has_answered && !is_listed;
    buf_free(&lines);
    return has_answered;
}

static bool sweep(struct controller *c, const struct node_set *nodes)
{
    struct answers *answers = &c->situation.answers;
    size_t swept_before = answers->swept.count;
    bool is_first = !answers->has_swept;

    answers->has_swept = true;
    node_set_free(&answers->stuck);
    c->situation.has_no_more_steps |=
        !on_node_sweep(&answers->swept, &answers->stuck, nodes, &c->situation.job, c->plan.tag);
    return is_first || answers->swept.count - swept_before == nodes->count;
}

/* The job's nodes that the step does not have, and that nothing speaks against. */
static bool find_idle_nodes(struct node_set *idle, struct controller *c,
                            const struct decision *question)
{
    struct situation *s = &c->situation;
    struct node_set taken = {0};

    node_set_add_list(&taken, c->request.excluded);
    node_set_add_all(&taken, &s->nodes);
    node_set_add_all(&taken, s->left_out);
    node_set_add_all(&taken, &question->dropped);
    job_add_nodes(idle, &s->job);
    node_set_remove_all(idle, &taken);
    bool has_answered = !idle->count || (ask_steps(c, &taken) && ask_nodes(s));
    node_set_add_all(&taken, &s->answers.nodes.down);
    /* A job's first step may use a drained node, as it would without us. */
    if (s->last)
        node_set_add_all(&taken, &s->answers.nodes.drained);
    node_set_remove_all(idle, &taken);
    node_set_free(&taken);
    return has_answered;
}

static void sort_spare(void *owner, const char *node, const struct health *health)
{
    struct answers *answers = owner;
    enum health_source fault = health_find_fault(health);

    node_set_add_list(fault == HEALTH_SOURCES ? &answers->spares : &answers->bad_spares, node);
    if (fault != HEALTH_SOURCES)
        log_line(LOG_ERROR, "%.64s is no spare, since it failed its check: %s", node,
                 health->answers[fault].text);
}

static bool find_spares(struct controller *c, const struct decision *question)
{
    struct answers *answers = &c->situation.answers;
    const struct settings *settings = &c->request.settings;
    struct node_checks checks = {settings->site_node_check, settings->node_check, true};
    struct node_set idle = {0};

    /* A check that has just failed on most nodes would say nothing about the spares either. */
    if (c->step.attempt.ignored_sources & 1U << HEALTH_SITE_CHECK)
        checks.sites = "";
    if (c->step.attempt.ignored_sources & 1U << HEALTH_USER_CHECK)
        checks.users = "";
    answers->knows_spares = c->request.has_fixed_nodes || c->step.attempt.is_heterogeneous ||
                            c->situation.job.count > 1;
    if (answers->knows_spares || !find_idle_nodes(&idle, c, question)) {
        node_set_free(&idle);
        return answers->knows_spares;
    }
    node_set_remove_all(&idle, &answers->spares);
    c->situation.has_no_more_steps |=
        !on_node_check(&idle, &c->situation.job, checks, sort_spare, answers);
    /* The silent ones matter only if they could make up the number. */
    answers->knows_spares = answers->spares.count >= question->spares_needed ||
                            answers->spares.count + idle.count < question->spares_needed;
    node_set_free(&idle);
    return answers->knows_spares;
}

static void add_health(void *owner, const char *node, const struct health *health)
{
    struct controller *c = owner;
    const struct evidence *evidence = &c->step.monitor.evidence;

    for (uint32_t i = 0; c->step.has_monitor && i < evidence->node_count; i++)
        if (strcmp(evidence->nodes[i].name, node) == 0)
            step_handle(c, &(struct event){EVENT_HEALTH, i, 0, health});
}

/* The step's own processes are in a container, and a step of ours runs on the host. */
static void check_nodes(struct controller *c)
{
    const struct settings *settings = &c->request.settings;
    struct node_set nodes = {0};

    c->situation.step.needs_check = false;
    node_set_add_list(&nodes, c->step.attempt.nodes);
    if (c->situation.job.count || ask_job(c))
        on_node_check(&nodes, &c->situation.job,
                      (struct node_checks){settings->site_node_check, settings->node_check, false},
                      add_health, c);
    if (c->step.has_monitor)
        monitor_end_outside_check(&c->step.monitor);
    node_set_free(&nodes);
}

/* Only a step of our own shows why srun has made none, since we do not read what srun prints. */
static void try_step(struct controller *c)
{
    struct situation *s = &c->situation;
    struct node_set node = {0};
    struct node_set unused = {0};

    job_add_nodes(&node, &s->job);
    node_set_keep_first(&node, 1);
    s->has_no_more_steps |= !on_node_sweep(&unused, &unused, &node, &s->job, c->plan.tag);
    s->answers.has_tried_step = true;
    node_set_free(&node);
    node_set_free(&unused);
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

static void requeue(struct controller *c)
{
    struct situation *s = &c->situation;
    struct error err;

    job_output_keep(c->run.attempts);
    enum requeue_answer answer = slurm_requeue(&s->job, &err);
    if (answer == REQUEUE_REFUSED || (answer == REQUEUE_NOT_NOW && s->took_requeue == NOT_ASKED))
        log_line(LOG_ERROR, "scontrol requeue failed (%s)%s", err.text,
                 answer == REQUEUE_REFUSED ? "" : ", so we ask again");
    /* A call that got no answer may have reached Slurm all the same. */
    s->took_requeue = answer == REQUEUE_REFUSED ? REPLY_NO : REPLY_YES;
    s->job_age = JOB_HAS_NEWS;
}

static bool look(struct controller *c, const struct decision *question)
{
    struct situation *s = &c->situation;
    int64_t began = clock_date_ms();
    bool has_failed = s->unanswered == NEXT_LOOK && !s->was_answered;
    int64_t seconds = has_failed ? SLOW_LOOK_SECONDS : LOOK_SECONDS;
    char pattern[PATH_MAX];

    if (question->until)
        seconds = question->until - clock_date();
    report_path_locate(pattern, c->request.settings.checkpoint, c->request.job_id, ".");
    c->is_looking = s->is_running;
    bool has_answer = checkpoint_files_look(&s->checkpoints, pattern, !s->is_running,
                                            (int)(seconds > 1 ? seconds : 1) * 1000);
    c->is_looking = false;
    if (has_answer)
        saves_take_look(&s->saves, &s->checkpoints, began, clock_date_ms());
    else
        s->saves.next_look = 2 * clock_date_ms() - began + 1000;
    s->answers.knows_checkpoints = has_answer && !s->is_running;
    /* An attempt that runs does not wait for a look, and the next one will come in its time. */
    return has_answer || s->is_running;
}

bool questions_answer(struct controller *c, const struct decision *question)
{
    switch (question->next) {
    case NEXT_ASK_JOB:
        return ask_job(c);
    case NEXT_ASK_NODES:
        return ask_nodes(&c->situation);
    case NEXT_ASK_STEP:
        ask_steps(c, NULL);
        return c->situation.answers.step_has_gone;
    case NEXT_SWEEP:
        return sweep(c, &question->unclear);
    case NEXT_FIND_SPARES:
        return find_spares(c, question);
    case NEXT_CHECK_NODES:
        check_nodes(c);
        return true;
    case NEXT_TRY_STEP:
        try_step(c);
        return true;
    case NEXT_LOOK:
        return look(c, question);
    case NEXT_REQUEUE:
        requeue(c);
        return false;
    case NEXT_TEST_EXCLUSION:
        return test_exclusion(&c->situation, question);
    default:
        exclude(&c->situation, question);
        return true;
    }
}
