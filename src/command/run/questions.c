/* The answers to the policy's questions, from Slurm and from the nodes. */
#include "run/on_node.h"
#include "run/parent.h"
#include "run/slurm.h"
#include "util/clock.h"
#include "util/log.h"

/* Long enough for a controller to be restarted, or for its backup to take over. */
#define CONTROLLER_MS 1800000
/* Slurm gives up on a process that cannot be killed after a minute, unless the site allows more. */
#define OLD_STEP_MS 180000
#define FIRST_PAUSE_MS 20
#define LONGEST_PAUSE_MS 5000
/* A wait that is longer than this gets a line. */
#define QUIET_MS 3000

/* Pauses ever longer. Returns false once the wait that began at `began` must end. */
static bool pause_again(struct parent *parent, int64_t began, int64_t limit, const char *notice)
{
    int64_t waited = clock_now() - began;
    int64_t pause = FIRST_PAUSE_MS + waited / 2;

    if (waited >= limit || parent->situation.was_interrupted)
        return false;
    child_pause(parent, (int)(pause < LONGEST_PAUSE_MS ? pause : LONGEST_PAUSE_MS));
    if (waited < QUIET_MS && clock_now() - began >= QUIET_MS)
        log_line(LOG_ERROR, "%s", notice);
    return true;
}

static void wait_for_slurm(struct parent *parent)
{
    int64_t began = clock_now();

    while (
        parent->job.state == JOB_UNKNOWN &&
        pause_again(parent, began, CONTROLLER_MS, "waiting for scontrol to answer about the job"))
        slurm_ask_job(&parent->job, parent->request.job_id);
    parent->situation.has_given_up_on_slurm = parent->job.state == JOB_UNKNOWN;
}

static void ask_about_nodes(struct parent *parent, const struct node_set *nodes)
{
    struct situation *s = &parent->situation;
    struct node_set kept = {0};
    struct node_set taken = {0};

    slurm_ask_nodes(&s->down, &s->drained);
    node_set_keep_only(&s->down, nodes);
    node_set_keep_only(&s->drained, nodes);
    job_add_nodes(&kept, &parent->job, 0);
    node_set_add_all(&taken, nodes);
    node_set_remove_all(&taken, &kept);
    node_set_add_all(&s->down, &taken);
    node_set_free(&kept);
    node_set_free(&taken);
}

/* A step on a node that nothing can reach stays listed for minutes, so that is not waited for. */
static enum step_listing await_step(struct parent *parent, bool has_lost_nodes)
{
    const struct attempt *last = &parent->attempt;
    int64_t limit = has_lost_nodes ? 0 : OLD_STEP_MS;
    int64_t began = clock_now();
    struct node_set unused = {0};
    enum step_listing listing;

    if (parent->request.continues && parent->job.end &&
        (parent->job.end - time(NULL) - LIMIT_MARGIN_SECONDS) * 1000 < limit)
        limit = (parent->job.end - time(NULL) - LIMIT_MARGIN_SECONDS) * 1000;
    do
        listing = slurm_ask_step(&unused, &parent->job, last->step_id);
    while (listing == STEP_IS_LISTED &&
           pause_again(parent, began, limit,
                       "waiting for Slurm to end the last processes of the old step"));
    node_set_free(&unused);
    return listing;
}

/*
 * Under proctrack/cgroup, a step that has gone has no process left. In any other case we ask each
 * node to kill what still has the attempt's tag. A lost node has done that itself after a while.
 */
static void clear_last_attempt(struct parent *parent)
{
    const struct attempt *last = &parent->attempt;
    struct situation *s = &parent->situation;
    struct node_set lost = {0};
    struct node_set silent = {0};
    int64_t safe_at = clock_now() + last->wait_ms;

    s->is_cleared = true;
    node_set_add_list(&s->unclear, last->nodes);
    /* An srun that died has not said which nodes its step had. */
    if (!s->unclear.count && last->wait_ms)
        job_add_nodes(&s->unclear, &parent->job, 0);
    ask_about_nodes(parent, &s->unclear);
    node_set_add_list(&lost, last->lost);
    node_set_add_list(&silent, last->silent);
    node_set_add_all(&silent, &s->down);
    enum step_listing listing = await_step(parent, lost.count || silent.count);
    parent->plan.overlaps |= listing == STEP_IS_LISTED || lost.count;
    if (!parent->has_launched || last->failed_to_start ||
        (listing == STEP_HAS_GONE && parent->request.has_cgroups && !lost.count))
        node_set_free(&s->unclear);
    node_set_remove_all(&s->unclear, &silent);
    if (!s->was_interrupted)
        on_node_sweep(&s->unclear, &parent->job, parent->plan.tag);
    if ((silent.count || s->unclear.count) && clock_now() < safe_at) {
        log_line(LOG_ERROR,
                 "waiting %u s, until a node that we cannot reach must have ended its own ranks",
                 (unsigned)(safe_at - clock_now() + 999) / 1000);
        child_pause(parent, (int)(safe_at - clock_now()));
    }
    node_set_remove_all(&s->unclear, &lost);
    node_set_free(&lost);
    node_set_free(&silent);
}

static void find_spares(struct parent *parent, const struct decision *question)
{
    struct situation *s = &parent->situation;
    struct node_set taken = {0};
    static struct run_request request;

    /* A check that has just failed on most nodes would say nothing about the spares either. */
    request = parent->request;
    if (parent->attempt.ignored_sources & 1U << HEALTH_SITE_CHECK)
        request.site_node_check[0] = '\0';
    if (parent->attempt.ignored_sources & 1U << HEALTH_USER_CHECK)
        request.node_check[0] = '\0';
    s->knows_spares = true;
    if (parent->request.has_fixed_nodes || parent->attempt.is_heterogeneous ||
        parent->job.count > 1)
        return;
    if (s->last)
        node_set_add_list(&taken, s->last->nodes);
    node_set_add_list(&taken, parent->request.excluded);
    node_set_add_all(&taken, &parent->run.left_out);
    node_set_add_all(&taken, &question->bad);
    job_add_nodes(&s->spares, &parent->job, 0);
    node_set_remove_all(&s->spares, &taken);
    if (s->spares.count >= question->spares_needed) {
        slurm_ask_step(&taken, &parent->job, parent->attempt.step_id);
        slurm_ask_nodes(&taken, &taken);
        node_set_remove_all(&s->spares, &taken);
    }
    if (s->spares.count >= question->spares_needed)
        on_node_check(&s->spares, &parent->job, &request, &parent->run.left_out);
    node_set_keep_first(&s->spares, question->spares_needed);
    node_set_free(&taken);
}

static void test_exclusion(struct parent *parent, const struct decision *question)
{
    struct node_set all = {0};

    node_set_add_all(&all, &parent->run.left_out);
    node_set_add_all(&all, &question->bad);
    parent->situation.can_exclude =
        slurm_can_exclude(&parent->first_job, &all) ? REPLY_YES : REPLY_NO;
    node_set_free(&all);
}

void questions_answer(struct parent *parent, const struct decision *question)
{
    if (question->next == NEXT_WAIT_FOR_SLURM)
        wait_for_slurm(parent);
    else if (question->next == NEXT_CLEAR)
        clear_last_attempt(parent);
    else if (question->next == NEXT_FIND_SPARES)
        find_spares(parent, question);
    else
        test_exclusion(parent, question);
}
