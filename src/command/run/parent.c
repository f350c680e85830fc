#include "run/parent.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "link/hold.h"
#include "run/explain.h"
#include "run/job_output.h"
#include "run/on_node.h"
#include "run/slurm.h"
#include "util/file.h"
#include "util/log.h"
#include "util/text.h"

#define SUMMARY_LINES 15U

static bool read_request(struct run_request *request, const char *descriptor)
{
    struct buf bytes = {0};
    struct frame frame;
    uint32_t fd;

    if (!text_to_u32(descriptor, 0, INT32_MAX, &fd))
        return false;
    file_read_kernel(&bytes, "/proc/self/fd/%u", fd);
    close((int)fd);
    bool is_read = frame_find(&frame, bytes.data, bytes.len, bytes.len) > 0 &&
                   message_get(request, &run_request_message, &frame);
    buf_free(&bytes);
    return is_read;
}

static void take_over_signals(struct parent *parent)
{
    static const int numbers[] = {SIGTERM, SIGINT,  SIGHUP,  SIGQUIT,
                                  SIGUSR1, SIGUSR2, SIGCHLD, SIGPIPE};
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&set, numbers[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &set, &parent->first_mask);
    parent->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    parent->shares_group = terminal >= 0;
    if (terminal >= 0)
        close(terminal);
}

static bool can_continue(const struct job *job)
{
    if (job->state == JOB_UNKNOWN || !job->count || job->may_requeue)
        return true;
    if (job->is_batch)
        log_line(LOG_ERROR, "'continue=' needs a job that may be requeued; give sbatch --requeue");
    else
        log_line(LOG_ERROR, "'continue=' needs a batch job, since Slurm cannot requeue one from "
                            "salloc; use sbatch, or drop continue=");
    return false;
}

static void forget_answers(struct situation *s)
{
    node_set_free(&s->unclear);
    node_set_free(&s->down);
    node_set_free(&s->drained);
    node_set_free(&s->spares);
    s->is_cleared = s->knows_spares = s->was_warned = false;
    s->can_exclude = NOT_ASKED;
}

/* Before each question the policy hears of any cancel that has come since the last. */
static struct decision decide(struct parent *parent)
{
    struct situation *s = &parent->situation;
    bool needs_job = s->last && (s->last->outcome != OUTCOME_COMPLETED || s->last->signal);

    for (;; needs_job = true) {
        if (needs_job && !s->has_given_up_on_slurm)
            slurm_ask_job(&parent->job, parent->request.job_id);
        child_pause(parent, 0);
        s->now = time(NULL);
        s->input_is_lost = parent->input.is_lost;
        struct decision decision = policy_decide(&parent->run, s);
        if (decision.next >= NEXT_STOP)
            return decision;
        questions_answer(parent, &decision);
        node_set_free(&decision.bad);
    }
}

static void record_attempt(struct parent *parent, enum reason reason, enum sequel next)
{
    const struct attempt *attempt = &parent->attempt;
    struct buf left_out = {0};
    char headline[HEADLINE_SIZE];

    record_save(&(struct record){.attempt = attempt,
                                 .details = buf_text(&parent->details),
                                 .run = parent->run.id,
                                 .restarts = parent->plan.restarts,
                                 .requeues = parent->plan.requeues,
                                 .left_out = &parent->run.left_out,
                                 .reason = reason,
                                 .next = next});
    account_make_headline(headline, attempt->verdict, attempt->cause);
    node_set_write(&left_out, &parent->run.left_out, 0);
    run_add_entry(&parent->run, &(struct account_entry){
                                    attempt->start, attempt->end, attempt->failed_at,
                                    attempt->outcome, reason, next, headline, buf_text(&left_out)});
    buf_free(&left_out);
}

/* Left to itself, Slurm might choose other nodes of the job, and a bad one among them. */
static void plan_nodes(struct parent *parent, const struct decision *decision)
{
    const struct situation *s = &parent->situation;
    struct node_set nodes = {0};
    struct node_set all = {0};

    if (s->last)
        node_set_add_list(&nodes, s->last->nodes);
    node_set_remove_all(&nodes, &decision->bad);
    if (decision->spares_needed)
        node_set_add_all(&nodes, &s->spares);
    job_add_nodes(&all, &parent->job, 0);
    bool may_choose = !parent->request.has_fixed_nodes && !parent->attempt.is_heterogeneous;
    bool has_choice = all.count > nodes.count || parent->run.left_out.count;
    /* After a failed start-up we may know only some of the nodes, and the last plan then stands. */
    if (may_choose && has_choice && nodes.count && nodes.count == parent->run.node_count)
        node_set_copy_text(parent->plan.nodes, sizeof parent->plan.nodes, &nodes);
    node_set_free(&nodes);
    node_set_free(&all);
}

static void plan_attempt(struct parent *parent, const struct decision *decision)
{
    struct attempt_plan *plan = &parent->plan;

    plan_nodes(parent, decision);
    node_set_copy_text(plan->left_out, sizeof plan->left_out, &parent->run.left_out);
    plan->restarts = parent->run.restarts;
    plan->requeues = slurm_count_requeues();
    plan->is_later = parent->run.entry_count || plan->requeues;
    plan->delay = decision->delay;
    /* After a requeue the job may have another size, which is the user's business. */
    if (parent->situation.last || plan->nodes[0])
        plan->tasks = parent->run.tasks;
    if (getrandom(&plan->tag, sizeof plan->tag, GRND_NONBLOCK) < 0)
        plan->tag += (uint32_t)getpid();
    plan->tag |= 1U;
}

/* Returns what really follows, since Slurm may refuse a requeue. */
static enum sequel carry_out(struct parent *parent, struct decision *decision)
{
    struct situation *s = &parent->situation;
    enum sequel next = SEQUEL_NONE;
    struct buf line = {0};

    policy_remember(&parent->run, s, decision);
    explain_decision(&line, &parent->run, s, decision);
    log_lines(LOG_ERROR, &line);
    if (decision->next == NEXT_START)
        next = SEQUEL_RESTART;
    if (decision->next == NEXT_LEAVE || (decision->next == NEXT_REQUEUE && requeue_job(parent)))
        next = SEQUEL_REQUEUE;
    if (s->last)
        record_attempt(parent, decision->reason, next);
    return next;
}

static void print_summary(const struct parent *parent)
{
    const struct run *run = &parent->run;
    struct buf text = {0};

    if (run->entry_count < 2)
        return;
    account_write(&text,
                  &(struct account){parent->request.job_id, parent->attempt.job_name, run->entries,
                                    run->entry_count},
                  SUMMARY_LINES);
    log_lines(LOG_NOTICE, &text);
}

static enum sequel run_attempts(struct parent *parent)
{
    struct situation *s = &parent->situation;

    for (;;) {
        struct decision decision = decide(parent);
        enum sequel next = carry_out(parent, &decision);
        if (next == SEQUEL_RESTART)
            plan_attempt(parent, &decision);
        node_set_free(&decision.bad);
        if (next != SEQUEL_RESTART)
            return next;
        if (s->last)
            requeue_save_run(parent);
        forget_answers(s);
        child_run(parent);
        /* srun has refused its options, or its tasks are no ranks, such as the daemons of mpirun.
         */
        if (!s->last && !parent->has_launched)
            return s->own_requeue ? SEQUEL_REQUEUE : SEQUEL_NONE;
        s->last = &parent->attempt;
    }
}

int parent_main(int count, char **words)
{
    static struct parent parent = {.channel.fd = -1, .exit_code = EXIT_FAILURE};

    if (count < 2 || !read_request(&parent.request, words[0])) {
        log_line(LOG_ERROR, "'attempts' is for srun's own use; write srun --idr-torch=restarts=N");
        return EXIT_FAILURE;
    }
    parent.words = words + 1;
    parent.situation = (struct situation){.request = &parent.request, .job = &parent.job};
    log_set_levels(parent.request.is_quiet, false);
    take_over_signals(&parent);
    slurm_ask_job(&parent.job, parent.request.job_id);
    job_copy(&parent.first_job, &parent.job);
    if (parent.request.continues && !can_continue(&parent.job))
        return EXIT_FAILURE;
    parent.hold = hold_open();
    job_output_find();
    input_init(&parent.input, parent.request.reads_input);
    requeue_load_run(&parent);
    if (run_attempts(&parent) == SEQUEL_REQUEUE) {
        requeue_leave(&parent);
        return 128 + SIGTERM;
    }
    print_summary(&parent);
    requeue_forget_run(&parent);
    child_await_end(&parent, false);
    return parent.exit_code;
}
