/*
 * Records how each rank ends, and gives the verdict when srun exits.
 *
 *   RUNNING      until a rank fails, or stall-limit= passes
 *   GRACE        the others may finish or save
 *   TERMINATING  they have had SIGTERM, and get Slurm's KillWait
 *   KILLED
 *
 * A lost link changes no state: the node behind it may be healthy.
 */
#include "watch/monitor.h"

#include <stdlib.h>
#include <string.h>

#include "util/log.h"
#include "watch/stall.h"

/* A task reports before it exits, but by another connection than Slurm's. */
#define LAST_EVENTS_MS 300
#define LAST_POLL_MS 10

enum state { RUNNING, GRACE, TERMINATING, KILLED };

struct monitor {
    enum state state;
    struct stopwatch in_state;
    struct history history;
    uint8_t *ended; /* one for each rank */
    struct stall stall;
};

static void enter(struct session *session)
{
    const struct roster *roster = &session->roster;
    struct monitor *monitor = session->state;
    struct history *history = &monitor->history;

    history->world_size = roster->world_size;
    history->nodes = calloc(roster->count, sizeof *history->nodes);
    monitor->ended = calloc(roster->world_size, 1);
    session->done = !history->nodes || !monitor->ended;
    for (; !session->done && history->node_count < roster->count; history->node_count++) {
        const struct member *member = &roster->members[history->node_count];
        history->nodes[history->node_count] =
            (struct watched_node){member->name, member->tasks, 0, 0};
    }
    stall_note_progress(&monitor->stall);
}

static void change_state(struct monitor *monitor, enum state state)
{
    monitor->state = state;
    monitor->in_state = stopwatch_start();
}

static void record(struct monitor *monitor, uint32_t node, const struct ending *ending)
{
    struct history *history = &monitor->history;
    int64_t now = clock_now();

    if (ending->rank >= history->world_size || monitor->ended[ending->rank])
        return;
    struct event *events = array_grow(history->events, history->count, sizeof *events);
    char *cause = events ? strdup(ending->cause) : NULL;
    if (events)
        history->events = events;
    if (!cause)
        return;
    events[history->count] =
        (struct event){ending->rank,           node, (uint8_t)ending->kind,   (uint8_t)ending->code,
                       (uint8_t)ending->flags, now,  now - ending->cause_age, cause};
    monitor->ended[ending->rank] = true;
    history->nodes[node].events++;
    if (event_is_failure(&events[history->count++]) && monitor->state == RUNNING)
        change_state(monitor, GRACE);
}

static void on_frame(struct session *session, struct connection *node, const struct frame *frame)
{
    struct monitor *monitor = session->state;
    struct ending ending;
    struct stack_report answer;

    if (!node->checked_in || node->member >= monitor->history.node_count)
        return;
    if (frame->type == FRAME_ACTIVE || frame->type == FRAME_ENDED)
        stall_note_progress(&monitor->stall);
    if (frame->type == FRAME_ENDED && message_get(&ending, &ending_message, frame))
        record(monitor, node->member, &ending);
    if (frame->type == FRAME_STACKS && message_get(&answer, &stack_report_message, frame))
        stall_take_answer(&monitor->stall, monitor->history.nodes[node->member].name, &answer);
}

static void on_lost(struct session *session, struct connection *node)
{
    struct history *history = &((struct monitor *)session->state)->history;

    if (node->checked_in && node->broken && node->member < history->node_count)
        history->nodes[node->member].broken = clock_now();
}

static void terminate(struct session *session)
{
    change_state(session->state, TERMINATING);
    for (uint32_t i = 0; i < session->roster.count; i++)
        session_send_text(session, session->roster.members[i].owner, FRAME_TERMINATE, "");
}

static void on_tick(struct session *session)
{
    struct monitor *monitor = session->state;
    int64_t elapsed = stopwatch_read(&monitor->in_state);

    if (monitor->state == RUNNING
            ? stall_tick(&monitor->stall, session, &monitor->history)
            : monitor->state == GRACE && elapsed >= session->config.settings.grace * 1000LL) {
        terminate(session);
    } else if (monitor->state == TERMINATING &&
               elapsed >= session->config.kill_wait * 1000LL + 1000) {
        change_state(monitor, KILLED);
        session->config.end_step();
    }
}

static void finish(struct session *session, bool slurm_failed)
{
    struct history *history = &((struct monitor *)session->state)->history;
    int64_t deadline = clock_now() + LAST_EVENTS_MS;
    struct buf verdict = {0};

    if (session->done)
        return;
    /* Where events still come, there are many of them. */
    for (size_t seen = 0; history->count < history->world_size &&
                          !TAILQ_EMPTY(&session->connections.admitted) && clock_now() < deadline;
         seen = history->count) {
        connections_poll(&session->connections, LAST_POLL_MS);
        if (history->count > seen)
            deadline = clock_now() + LAST_EVENTS_MS;
    }
    history->end = clock_now();
    history->slurm_failed = slurm_failed;
    session->result.exit_code = verdict_write(&verdict, history);
    if (verdict.len)
        log_line(LOG_ERROR, "%s", verdict.data);
    buf_free(&verdict);
}

static void leave(struct session *session)
{
    struct monitor *monitor = session->state;

    for (size_t i = 0; i < monitor->history.count; i++)
        free((char *)monitor->history.events[i].cause);
    free(monitor->history.events);
    free(monitor->history.nodes);
    free(monitor->ended);
    stall_free(&monitor->stall);
}

const struct phase watch_phase = {.state_size = sizeof(struct monitor),
                                  .enter = enter,
                                  .frame = on_frame,
                                  .lost = on_lost,
                                  .tick = on_tick,
                                  .finish = finish,
                                  .leave = leave};
