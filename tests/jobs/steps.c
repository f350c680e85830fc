/* What a run's parent gets from its srun, its script and the nodes. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "run/job_output.h"
#include "run/on_node.h"
#include "util/text.h"
#include "world.h"

#define STEP_NODES 2

void child_name_self(char *host, size_t size, pid_t *pid)
{
    text_copy(host, size, "n0");
    *pid = world.current->pid;
}

bool child_peer_lives(const char *host, pid_t pid)
{
    (void)host;
    for (const struct line *line = world.lines; line < world.lines + world.line_count; line++)
        if (line->pid == pid)
            return line->lives;
    return false;
}

static enum fate draw_fate(const struct parent *parent)
{
    static const enum fate troubles[] = {RAISES, RAISES, BREAKS_HARDWARE, LOSES_NODE,
                                         FAILS_TO_LAUNCH};

    if (world.phase != PHASE_RUNS || slurm_is_silent() || (parent->run.attempts && !draw(10)))
        return MAKES_NO_STEP;
    if (draw(3))
        return FINISHES;
    return troubles[draw(COUNT_OF(troubles))];
}

static void choose_nodes(struct line *line)
{
    struct parent *parent = &line->parent;
    size_t first = STEP_NODES * (size_t)(line - world.lines);

    if (parent->plan.nodes[0])
        TEXT_COPY(parent->attempt.nodes, parent->plan.nodes);
    else
        snprintf(parent->attempt.nodes, sizeof parent->attempt.nodes, "%s,%s",
                 world.nodes.names[first], world.nodes.names[first + 1]);
}

void child_start(struct parent *parent)
{
    struct line *line = world.current;
    struct attempt *attempt = &parent->attempt;

    if (world.is_cancelled && today() > world.cancelled_at + 2)
        violate("a cancel is never followed by a start");
    line->has_step = parent->situation.is_running = parent->situation.srun_lives = true;
    line->is_saving = false;
    line->fate = draw_fate(parent);
    line->ends_at = today() + 1 + (line->fate == FINISHES ? line->work_left : draw(500));
    tell("srun starts, with fate %d", line->fate);
    if (line->fate >= FAILS_TO_LAUNCH)
        line->ends_at = today() + 1 + draw(11);
    if (line->fate == MAKES_NO_STEP)
        return;
    attempt->step_id = world.next_step++;
    attempt->node_count = attempt->tasks = STEP_NODES;
    choose_nodes(line);
    /* This run has opened the journal, and so has found the attempts whose runs were killed. */
    for (size_t i = 0; world.keeps_journal && i < world.launch_count; i++)
        world.launches[i].may_lack_record &= world.launches[i].allocation == world.allocation;
    if (line->fate != FAILS_TO_LAUNCH && world.launch_count < LAUNCHES_MAX)
        world.launches[world.launch_count++] =
            (struct launched){world.allocation, attempt->step_id, false};
    line->has_news = true;
}

void step_signal(struct line *line, int number)
{
    struct attempt *attempt = &line->parent.attempt;
    struct situation *s = &line->parent.situation;
    /* The monitor concludes before Slurm's SIGKILL. */
    int64_t latest = world.phase == PHASE_RUNS ? INT64_MAX : today() + KILL_WAIT - 2;

    if (!line->has_step || line->fate >= FAILS_TO_LAUNCH)
        return;
    attempt->signal = (uint32_t)number;
    attempt->signalled_at = (uint32_t)today();
    attempt->signal_is_paired = true;
    attempt->was_warned |= number == SIGUSR1;
    attempt->stop = number == SIGTERM ? STOP_SIGNAL : STOP_NONE;
    if (!line->is_saving && line->save_seconds && line->ends_at > today()) {
        line->is_saving = true;
        line->work_left -= today() - attempt->start < line->work_left ? today() - attempt->start
                                                                      : line->work_left - 1;
        line->ends_at = today() + line->save_seconds;
    }
    if (line->ends_at > latest) {
        line->ends_at = latest;
        line->fate = RAISES;
    }
    if (!s->signalled_at)
        s->signalled_at = today();
    s->job_age = JOB_HAS_NEWS;
    line->has_news = true;
}

static void describe_failure(struct attempt *attempt, enum fate fate, const char *node)
{
    attempt->outcome = fate == LOSES_NODE ? OUTCOME_NODE_LOST : OUTCOME_FAILED;
    attempt->exit_code = 1;
    attempt->failed_to_launch = fate == FAILS_TO_LAUNCH;
    if (fate >= FAILS_TO_LAUNCH)
        return;
    attempt->failed_at = attempt->end;
    attempt->kind = fate == BREAKS_HARDWARE ? FAULT_HARDWARE : FAULT_UNKNOWN;
    TEXT_COPY(attempt->verdict, "a verdict");
    TEXT_COPY(attempt->blamed, node);
    if (fate == LOSES_NODE) {
        TEXT_COPY(attempt->lost, node);
        TEXT_COPY(attempt->silent, node);
        attempt->wait_ms = 8000;
    }
}

void step_tick(struct line *line)
{
    struct attempt *attempt = &line->parent.attempt;
    struct situation *s = &line->parent.situation;

    if (!line->has_step || today() < line->ends_at)
        return;
    if (attempt->step_id != NO_STEP) {
        node_set_free(&s->nodes);
        node_set_add_list(&s->nodes, attempt->nodes);
    }
    attempt->end = (uint32_t)today();
    if (line->fate == FINISHES && !line->is_saving)
        line->work_left = 0;
    if (line->fate != FINISHES)
        describe_failure(attempt, line->fate,
                         s->nodes.count ? s->nodes.names[draw(STEP_NODES)] : "");
    if (attempt->stop != STOP_NONE)
        attempt->outcome = OUTCOME_CANCELLED;
    tell("the step of line %d ends", (int)(line - world.lines));
    questions_forget(&s->answers);
    line->has_step = s->is_running = s->srun_lives = false;
    s->last = attempt;
    s->job_age = JOB_HAS_NEWS;
    line->has_news = true;
}

void child_interrupt(struct parent *parent)
{
    parent->situation.was_interrupted = true;
    parent->attempt.stop = STOP_KILL;
    world.current->fate = RAISES;
    world.current->ends_at = today();
}

void child_end_script(struct parent *parent)
{
    (void)parent;
    violate("only a Slurm that marks preempted jobs needs the script's end");
}

void child_pause(struct parent *parent, int milliseconds)
{
    (void)parent;
    sleep_for(milliseconds, true);
}

bool child_stay_for_script(struct parent *parent)
{
    if (!world.keeper && !world.script_has_ended)
        world.keeper = parent;
    return !world.script_has_ended;
}

void on_node_sweep(struct node_set *swept, struct node_set *stuck, const struct node_set *nodes,
                   const struct job *job, uint32_t tag)
{
    (void)stuck;
    (void)job;
    (void)tag;
    sleep_for(300, false);
    if (!slurm_is_silent() && draw(4))
        node_set_add_all(swept, nodes);
}

void on_node_check(struct node_set *good, struct node_set *bad, struct node_set *nodes,
                   const struct job *job, struct node_checks checks)
{
    (void)job;
    (void)checks;
    sleep_for(300, false);
    if (slurm_is_silent() || !draw(4))
        return;
    node_set_add_all(draw(5) ? good : bad, nodes);
    node_set_free(nodes);
}

void job_output_keep(size_t number)
{
    (void)number;
}
