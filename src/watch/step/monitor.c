/*
 * Records how each rank ends, and decides when to end the step. Only three facts do that: a task's
 * bad exit, stall-limit=, and a lost node. What a program prints is only recorded.
 *
 *   RUNNING      until one of the three
 *   GRACE        after a bad exit: the others may finish or save
 *   TERMINATING  they have had SIGTERM, and get Slurm's KillWait
 *   KILLED
 */
#include "watch/step/monitor.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "watch/step/stall.h"

/* A node reports an exit before Slurm does, but by another connection. */
#define LAST_EVENTS_MS 300
#define LAST_POLL_MS 10

enum state { RUNNING, GRACE, TERMINATING, KILLED };

/* What we have heard of a task. */
enum { HAS_EVENT = 1, SUPERVISOR_SAW_END = 2, HAS_EXITED = 4 };

struct monitor {
    enum state state;
    struct stopwatch clock;
    int64_t deadline;     /* of this state, by that clock */
    int64_t saving_until; /* the same, after Slurm's last signal */
    struct history history;
    uint8_t *tasks;
    uint32_t exits;
    struct liveness liveness;
    struct stall stall;
};

static void enter(struct session *session)
{
    const struct roster *roster = &session->roster;
    struct monitor *monitor = session->state;
    struct history *history = &monitor->history;

    history->world_size = roster->world_size;
    history->nodes = calloc(roster->count, sizeof *history->nodes);
    monitor->tasks = calloc(roster->world_size, 1);
    monitor->clock = stopwatch_start();
    session->done =
        !liveness_init(&monitor->liveness, session, history) || !history->nodes || !monitor->tasks;
    for (; !session->done && history->node_count < roster->count; history->node_count++) {
        const struct member *member = &roster->members[history->node_count];
        history->nodes[history->node_count] =
            (struct watched_node){.name = member->name, .tasks = member->tasks};
    }
    stall_note_progress(&monitor->stall);
}

static void change_state(struct monitor *monitor, enum state state, int64_t milliseconds)
{
    monitor->state = state;
    monitor->deadline = stopwatch_read(&monitor->clock) + milliseconds;
}

/* Only the first word about a rank is its event. What follows our SIGTERM is no evidence. */
static void record(struct session *session, uint32_t node, const struct ending *ending)
{
    struct monitor *monitor = session->state;
    struct history *history = &monitor->history;

    if (monitor->tasks[ending->rank] & HAS_EVENT ||
        !history_add(history, node, ending, clock_now()))
        return;
    monitor->tasks[ending->rank] |= HAS_EVENT;
    if (ending->flags & ENDING_LOST_SRUN)
        history->nodes[node].lost = clock_now() - NODE_LOST_MS;
    if (monitor->state > GRACE)
        return;
    stall_note_progress(&monitor->stall);
    if (monitor->state == RUNNING && event_is_bad_exit(&history->events[history->count - 1]))
        change_state(monitor, GRACE, session->config.settings.grace * 1000LL);
}

static void take_signal(struct monitor *monitor, uint32_t number)
{
    if (number == SIGTERM && !history_has_signal(&monitor->history, SIGTERM))
        liveness_name_silent(&monitor->liveness);
    history_add_signal(&monitor->history, number, clock_now());
    monitor->saving_until = stopwatch_read(&monitor->clock) + SAVING_MS;
}

static void take_exit(struct session *session, uint32_t node, const struct task_exit *report)
{
    struct monitor *monitor = session->state;
    int status = (int)report->status;
    struct ending ending = {.rank = report->rank, .code = (uint32_t)WEXITSTATUS(status)};
    uint8_t *heard = &monitor->tasks[report->rank];

    if (*heard & HAS_EXITED)
        return;
    *heard |= HAS_EXITED;
    monitor->exits++;
    monitor->liveness.nodes[node].exits++;
    /* The node's watcher may have been killed before it could tell us. */
    if (report->signal && !history_has_signal(&monitor->history, report->signal))
        take_signal(monitor, report->signal);
    if (WIFSIGNALED(status)) {
        ending.kind = ENDED_SIGNAL;
        ending.code = (uint32_t)WTERMSIG(status);
    }
    if (ending.kind == ENDED_SIGNAL && ending.code == SIGKILL && !(*heard & SUPERVISOR_SAW_END)) {
        ending.flags = ENDING_WITH_SUPERVISOR;
        monitor->history.killed_while_terminating |= monitor->state == TERMINATING;
    }
    record(session, node, &ending);
}

static void on_frame(struct session *session, struct connection *node, const struct frame *frame)
{
    struct monitor *monitor = session->state;
    uint32_t ranks = monitor->history.world_size;
    union {
        struct activity activity;
        struct signalled signalled;
        struct ending ending;
        struct task_exit exit;
        struct stack_report stacks;
    } got;

    if (!node->checked_in || node->member >= monitor->history.node_count)
        return;
    if (message_get(&got, &activity_message, frame) && monitor->state <= GRACE) {
        stall_take_activity(&monitor->stall, &got.activity);
    } else if (message_get(&got, &signalled_message, frame)) {
        take_signal(monitor, got.signalled.signal);
    } else if (message_get(&got, &ending_message, frame) && got.ending.rank < ranks) {
        if (got.ending.kind != ENDED_TERMINATED)
            monitor->tasks[got.ending.rank] |= SUPERVISOR_SAW_END;
        record(session, node->member, &got.ending);
    } else if (message_get(&got, &task_exit_message, frame) && got.exit.rank < ranks) {
        take_exit(session, node->member, &got.exit);
    } else if (message_get(&got, &stack_report_message, frame) && monitor->state <= GRACE) {
        stall_take_answer(&monitor->stall, monitor->history.nodes[node->member].name, &got.stacks);
    }
}

static void on_lost(struct session *session, struct connection *node)
{
    struct monitor *monitor = session->state;

    if (node->checked_in && node->member < monitor->history.node_count)
        monitor->liveness.nodes[node->member].closed_at = clock_now();
}

static void terminate(struct session *session, enum end_reason reason)
{
    struct monitor *monitor = session->state;

    monitor->history.end_reason = reason;
    monitor->history.terminated = clock_now();
    if (reason == END_FOR_STALL)
        monitor->history.standstill = monitor->stall.standstill;
    change_state(monitor, TERMINATING, LAST_SURVEY_MS + session->config.kill_wait * 1000LL);
    for (uint32_t i = 0; i < session->roster.count; i++)
        session_send_text(session, session->roster.members[i].owner, FRAME_TERMINATE, "");
}

/* Our SIGTERM cannot reach a silent node, so there is no use in waiting for it. */
static bool only_silent_nodes_are_left(const struct monitor *monitor)
{
    bool has_silent = false;

    for (uint32_t i = 0; i < monitor->history.node_count; i++) {
        if (!liveness_has_tasks(&monitor->liveness, i))
            continue;
        if (liveness_is_heard(&monitor->liveness, i))
            return false;
        has_silent = true;
    }
    return has_silent;
}

static void on_tick(struct session *session)
{
    const struct settings *settings = &session->config.settings;
    struct monitor *monitor = session->state;
    int64_t now = stopwatch_read(&monitor->clock);

    if (monitor->state == KILLED || monitor->exits == monitor->history.world_size)
        return;
    if (monitor->state == TERMINATING) {
        if (now >= monitor->deadline || only_silent_nodes_are_left(monitor)) {
            change_state(monitor, KILLED, 0);
            session->config.end_step();
        }
    } else if (liveness_tick(&monitor->liveness, settings->stall_limit || settings->restarts)) {
        terminate(session, END_FOR_LOST_NODE);
    } else if (monitor->state == GRACE && now >= monitor->deadline &&
               now >= monitor->saving_until) {
        terminate(session, END_FOR_FAILURE);
    } else if (stall_tick(&monitor->stall, &monitor->liveness)) {
        terminate(session, END_FOR_STALL);
    }
}

static void finish(struct session *session, int slurm_code)
{
    struct monitor *monitor = session->state;
    int64_t deadline = clock_now() + LAST_EVENTS_MS;

    if (session->done)
        return;
    /* Where exits still come, there are many of them. */
    while (monitor->exits < monitor->history.world_size &&
           !TAILQ_EMPTY(&session->connections.admitted) && clock_now() < deadline) {
        size_t seen = monitor->history.count + monitor->exits;
        connections_poll(&session->connections, LAST_POLL_MS);
        if (monitor->history.count + monitor->exits > seen)
            deadline = clock_now() + LAST_EVENTS_MS;
    }
    liveness_settle(&monitor->liveness);
    conclude_step(session->config.watch_argument, &monitor->history, slurm_code, NULL);
}

static void leave(struct session *session)
{
    struct monitor *monitor = session->state;

    history_free_events(&monitor->history);
    free(monitor->history.nodes);
    free(monitor->tasks);
    liveness_free(&monitor->liveness);
    stall_free(&monitor->stall);
}

const struct phase watch_phase = {.state_size = sizeof(struct monitor),
                                  .enter = enter,
                                  .frame = on_frame,
                                  .lost = on_lost,
                                  .tick = on_tick,
                                  .finish = finish,
                                  .leave = leave};
