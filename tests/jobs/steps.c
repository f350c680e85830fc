/* The ranks of a line's step, as its monitor hears of them. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "run/loop.h"
#include "run/saving.h"
#include "util/text.h"
#include "world.h"

static void obey(struct line *line, unsigned actions);

static unsigned send_event(struct line *line, enum event_type type, uint32_t node,
                           const void *message)
{
    const struct task *task = &line->tasks[node];
    uint32_t silence = task->silent_since ? (uint32_t)(today() - task->silent_since) * 1000 : 0;
    bool is_heard = !task->silent_since || type == EVENT_SILENCE || type == EVENT_TICK;

    if (!is_heard || !line->controller.step.has_monitor)
        return 0;
    unsigned actions =
        step_handle(&line->controller, &(struct event){type, node, silence, message});
    line->has_news |= actions || type == EVENT_SIGNALLED || type == EVENT_HANDLERS;
    return actions;
}

static void end_task(struct task *task, int64_t date, int status)
{
    if (date >= task->ends_at)
        return;
    task->ends_at = date;
    task->status = status;
    task->error = NULL;
}

/*
 * A program with a handler saves, and exits with 0. One with checkpoints dies of SIGTERM. Any other
 * ignores signals.
 */
static enum reception take_signal(struct line *line, int number)
{
    const struct attempt *attempt = &line->controller.step.attempt;
    int64_t done = today() - attempt->start;
    bool has_trouble = line->ends_at == NEVER;

    if (!line->save_seconds && (!line->save_interval || number != SIGTERM))
        return SIGNAL_MISSED;
    if (line->is_saving || has_trouble)
        return line->save_seconds ? SIGNAL_TAKEN : SIGNAL_ARRIVED;
    line->ends_at = NEVER;
    for (struct task *task = line->tasks; task < line->tasks + STEP_NODES; task++)
        end_task(task, today() + line->save_seconds, line->save_seconds ? 0 : SIGTERM);
    if (!line->save_seconds)
        return SIGNAL_ARRIVED;
    line->is_saving = true;
    line->work_left -= done < line->work_left ? done : line->work_left - 1;
    return SIGNAL_TAKEN;
}

void line_signal(struct line *line, int number)
{
    if (!line->has_step || !line->controller.step.has_monitor)
        return;
    enum reception reception = take_signal(line, number);
    for (uint32_t node = 0; node < STEP_NODES; node++) {
        send_event(line, EVENT_SIGNALLED, node, &(struct signalled){.signal = SIGCONT});
        send_event(line, EVENT_SIGNALLED, node, &(struct signalled){(uint32_t)number, reception});
    }
}

static enum fate draw_fate(const struct controller *c)
{
    static const enum fate troubles[] = {RAISES, RAISES, BREAKS_HARDWARE, LOSES_NODE,
                                         FAILS_TO_LAUNCH};

    if (world.phase != PHASE_RUNS || slurm_is_silent() || (c->run.attempts && !draw(10)))
        return MAKES_NO_STEP;
    if (draw(3))
        return world.current->save_interval || draw(5) ? FINISHES : STOPS_BY_TIMER;
    return troubles[draw(COUNT_OF(troubles))];
}

static void start_programs(struct line *line)
{
    struct controller *c = &line->controller;
    size_t first = STEP_NODES * (size_t)(line - world.lines);
    struct node_set nodes = {0};

    node_set_add_list(&nodes, c->plan.nodes);
    step_open_monitor(c, &(struct step_watch){.world_size = STEP_NODES, .nodes = STEP_NODES});
    for (size_t i = 0; i < STEP_NODES; i++) {
        c->step.monitor.evidence.nodes[i].name =
            strdup(nodes.count ? nodes.names[i] : world.nodes.names[first + i]);
        c->step.monitor.evidence.nodes[i].tasks = 1;
        line->tasks[i] = (struct task){.ends_at = NEVER};
    }
    step_note_nodes(c);
    node_set_free(&nodes);
    if (world.launch_count < LAUNCHES_MAX)
        world.launches[world.launch_count++] =
            (struct launched){world.allocation, c->step.attempt.step_id, false};
}

void loop_launch(struct controller *c)
{
    struct line *line = world.current;

    if (world.is_cancelled && today() > world.cancelled_at + 2)
        violate("a cancel is never followed by a start");
    line->has_step = line->has_news = true;
    line->is_saving = false;
    line->fate = draw_fate(c);
    if (line->was_stopped)
        violate("a run that has agreed to stop starts no attempt");
    if (line->save_interval && !saves_resume(line) && line->fate != MAKES_NO_STEP)
        line->fate = RAISES;
    line->may_end_early = false;
    line->ends_at = today() + 1 + (line->fate == FINISHES ? line->work_left : draw(500));
    if (line->fate == STOPS_BY_TIMER)
        line->ends_at = world.end - 20 - draw(100);
    tell("srun starts, with fate %d", line->fate);
    if (line->fate == FAILS_TO_LAUNCH || line->fate == MAKES_NO_STEP)
        line->ends_at = today() + 1 + draw(11);
    if (line->fate == MAKES_NO_STEP)
        return;
    c->step.brief = (struct step_brief){.handoff.settings = c->request.settings,
                                        .slurm.kill_wait = KILL_WAIT,
                                        .job_id = JOB_ID,
                                        .step_id = world.next_step++,
                                        .nodes = STEP_NODES,
                                        .tasks = STEP_NODES};
    step_begin(c);
    /* This run has opened the journal, and so has found the attempts whose runs were killed. */
    for (size_t i = 0; world.keeps_journal && i < world.launch_count; i++)
        world.launches[i].may_lack_record &= world.launches[i].allocation == world.allocation;
    if (line->fate != FAILS_TO_LAUNCH)
        start_programs(line);
}

static void exit_srun(struct line *line, int code)
{
    static struct step_end end;
    struct controller *c = &line->controller;

    end.code = code;
    tell("the step of line %d ends with %d", (int)(line - world.lines), code);
    if (c->step.has_monitor)
        step_conclude(c, code, world.now - 1000);
    else if (c->situation.is_running && line->fate == FAILS_TO_LAUNCH)
        step_conclude_startup(c, &end);
    else if (c->situation.is_running)
        step_conclude_without_srun(c, code);
    line->has_step = c->situation.srun_lives = false;
    line->has_news = true;
}

static void meet_fate(struct line *line)
{
    struct task *culprit = &line->tasks[draw(STEP_NODES)];

    if (line->fate == FINISHES || line->fate == STOPS_BY_TIMER) {
        const struct situation *s = &line->controller.situation;
        bool has_run_long = 2 * (today() - line->controller.step.attempt.start) > LIMIT_SECONDS + 2;
        line->may_end_early = !has_run_long || !saving_has_continuation(s) || world.drops_one_in ||
                              world.phase != PHASE_RUNS;
        if (line->fate == FINISHES)
            line->work_left = 0;
        for (struct task *task = line->tasks; task < line->tasks + STEP_NODES; task++)
            end_task(task, today(), 0);
    } else if (line->fate == LOSES_NODE) {
        culprit->silent_since = today();
    } else {
        end_task(culprit, today(), W_EXITCODE(1, 0));
        culprit->error = line->fate == RAISES ? "ValueError: bad shard" : "uncorrectable ECC error";
    }
}

static void report_exit(struct line *line, uint32_t rank)
{
    static struct ending ending;
    struct task *task = &line->tasks[rank];

    ending = (struct ending){.rank = rank, .code = (uint32_t)WEXITSTATUS(task->status)};
    if (WIFSIGNALED(task->status)) {
        ending.kind = ENDED_SIGNAL;
        ending.code = (uint32_t)WTERMSIG(task->status);
    }
    if (task->error) {
        ending.cause =
            (struct cause){.meaning = MEANS_OWN,
                           .flags = CAUSE_EXCEPTION | CAUSE_FATAL,
                           .kind = line->fate == RAISES ? FAULT_PROGRAM : FAULT_HARDWARE};
        TEXT_COPY(ending.cause.text, task->error);
    }
    task->has_exited = true;
    obey(line, send_event(line, EVENT_ENDING, rank, &ending));
    obey(line, send_event(line, EVENT_TASK_EXIT, rank,
                          &(struct task_exit){.status = (uint32_t)task->status,
                                              .rank = rank,
                                              .stage = TASK_SUPERVISOR_ENDS}));
}

static void obey(struct line *line, unsigned actions)
{
    struct signalled signalled = {.signal = line->controller.step.monitor.signal_to_send};
    bool is_healthy = line->ends_at != NEVER;

    if (actions & ACTION_SIGNAL && is_healthy &&
        line->controller.situation.step.request.asker == ASKED_FOR_LIMIT)
        saves_check_leaving(line);
    if (actions & ACTION_SIGNAL)
        signalled.reception = take_signal(line, (int)signalled.signal);
    for (uint32_t node = 0; actions && node < STEP_NODES; node++) {
        if (actions & ACTION_ASK_HEALTH)
            send_event(line, EVENT_HEALTH, node, &(struct health){0});
        if (actions & ACTION_ASK_HANDLERS)
            send_event(line, EVENT_HANDLERS, node,
                       &(struct handlers){.usr1 = line->save_seconds != 0,
                                          .term = line->save_seconds != 0});
        if (actions & ACTION_SIGNAL)
            send_event(line, EVENT_SIGNALLED, node, &signalled);
        if (actions & (ACTION_TERMINATE | ACTION_KILL))
            end_task(&line->tasks[node], today(), actions & ACTION_KILL ? SIGKILL : SIGTERM);
    }
    if (actions & ACTION_ABORT)
        exit_srun(line, 128 + SIGKILL);
}

void line_tick(struct line *line)
{
    uint32_t exits = 0;
    int code = 0;

    if (!line->has_step)
        return;
    if (line->fate == FAILS_TO_LAUNCH || line->fate == MAKES_NO_STEP) {
        if (today() >= line->ends_at)
            exit_srun(line, line->fate == MAKES_NO_STEP ? 1 : 255);
        return;
    }
    if (world.phase == PHASE_ENDS && today() >= world.end + KILL_WAIT) {
        exit_srun(line, 128 + SIGKILL);
        return;
    }
    line->was_stopped |=
        line->controller.situation.order == ORDER_STOP && !line->controller.situation.order_is_new;
    if (line->save_interval && line->ends_at != NEVER)
        saves_tick(line);
    if (today() >= line->ends_at) {
        line->ends_at = NEVER;
        meet_fate(line);
    }
    for (uint32_t rank = 0; rank < STEP_NODES; rank++) {
        const struct task *task = &line->tasks[rank];
        send_event(line, EVENT_SILENCE, rank, NULL);
        if (!task->has_exited && !task->silent_since && today() >= task->ends_at)
            report_exit(line, rank);
        exits += task->has_exited;
        if (task->has_exited && task->status)
            code = WIFSIGNALED(task->status) ? 128 + WTERMSIG(task->status)
                                             : WEXITSTATUS(task->status);
    }
    if (exits == STEP_NODES)
        exit_srun(line, code);
    else
        obey(line, send_event(line, EVENT_TICK, 0, NULL));
}

void loop_interrupt(struct controller *c)
{
    c->situation.step.is_aborted = true;
    exit_srun(world.current, 128 + SIGKILL);
}

void loop_conclude(struct controller *c)
{
    step_conclude(c, 128 + SIGTERM, world.now - 9000);
}

void line_kill(struct line *line)
{
    struct controller *c = &line->controller;

    if (c->step.has_monitor)
        step_conclude_without_srun(c, 128 + SIGKILL);
    line->lives = line->has_step = false;
    journal_free(&c->journal);
}

void loop_send(struct controller *c, unsigned actions)
{
    (void)c;
    obey(world.current, actions);
}
