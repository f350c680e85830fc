#include "watch/step/watch_phase.h"

#include <signal.h>
#include <string.h>

#include "util/log.h"
#include "util/text.h"

#define SAMPLE_MS 1000
/* A node reports an exit before Slurm does, but by another connection. */
#define LAST_EVENTS_MS 300
#define SETTLE_MS 1000
#define LAST_POLL_MS 10
/* The kernel counts a connection's silence in its own ticks. */
#define JIFFY_MS 10

struct watch {
    struct monitor monitor;
    int64_t next_sample;
    bool is_concluded;
};

static const struct {
    const struct message_kind *kind;
    enum event_type type;
} events[] = {
    {&activity_message, EVENT_ACTIVITY},
    {&signalled_message, EVENT_SIGNALLED},
    {&ending_message, EVENT_ENDING},
    {&task_exit_message, EVENT_TASK_EXIT},
    {&stack_report_message, EVENT_STACK_REPORT},
    {&health_message, EVENT_HEALTH},
};

static struct monitor *monitor_of(const struct session *session)
{
    return &((struct watch *)session->state)->monitor;
}

static void enter(struct session *session)
{
    const struct watched_step *step = session->config.watch_argument;
    const struct roster *roster = &session->roster;
    struct evidence *evidence = &monitor_of(session)->evidence;

    session->done = !monitor_init(monitor_of(session), &session->config.settings,
                                  roster->world_size, roster->count, clock_now());
    evidence->job_id = step->job_id;
    evidence->step_id = step->step_id;
    evidence->slurm = step->slurm;
    for (uint32_t i = 0; i < evidence->node_count; i++) {
        const struct member *member = &roster->members[i];
        evidence->nodes[i].name = member->name;
        evidence->nodes[i].tasks = member->tasks;
        if (member->owner)
            io_keep_probing(((struct connection *)member->owner)->fd);
    }
}

static void send_actions(struct session *session, uint32_t node, unsigned actions)
{
    const struct monitor *monitor = monitor_of(session);
    const struct health *health = &monitor->evidence.nodes[node].health;
    enum health_source fault = evidence_find_fault(&monitor->evidence, node);
    struct buf frames = {0};

    if (actions & ACTION_ASK_STACKS)
        message_put(&frames, &stack_request_message,
                    &(struct stack_request){monitor->stall.serial});
    if (actions & ACTION_ASK_HEALTH)
        frame_put_text(&frames, FRAME_ASK_HEALTH, "");
    if (actions & ACTION_RULE_ON_HEALTH && health_find_fault(health) != HEALTH_SOURCES)
        frame_put_text(&frames, FRAME_HEALTH_RULING,
                       fault == HEALTH_SOURCES ? "" : health->answers[fault].text);
    if (actions & ACTION_TERMINATE)
        frame_put_text(&frames, FRAME_TERMINATE, "");
    if (actions & ACTION_KILL)
        frame_put_text(&frames, FRAME_KILL, "");
    if (frames.len)
        session_send(session, session->roster.members[node].owner, &frames);
}

static unsigned handle(struct session *session, const struct event *event)
{
    struct monitor *monitor = monitor_of(session);
    unsigned actions = monitor_handle(monitor, event, clock_now());

    log_lines(LOG_ERROR, &monitor->notices);
    for (uint32_t i = 0; actions && i < monitor->evidence.node_count; i++)
        if (liveness_has_tasks(&monitor->liveness, i))
            send_actions(session, i, actions);
    if (actions & ACTION_ABORT)
        session->config.end_step();
    return actions;
}

static void on_frame(struct session *session, struct connection *node, const struct frame *frame)
{
    const struct watched_step *step = session->config.watch_argument;
    union {
        struct activity activity;
        struct signalled signalled;
        struct ending ending;
        struct task_exit exit;
        struct stack_report stacks;
        struct health health;
    } got;

    for (size_t i = 0; node->checked_in && !session->done && i < COUNT_OF(events); i++) {
        if (!message_get(&got, events[i].kind, frame))
            continue;
        handle(session, &(struct event){events[i].type, node->member, 0, &got});
        if (events[i].type == EVENT_SIGNALLED)
            step->note_signal(&monitor_of(session)->evidence);
    }
}

static void on_lost(struct session *session, struct connection *node)
{
    if (node->checked_in && !session->done)
        handle(session, &(struct event){.type = EVENT_HUNG_UP, .node = node->member});
}

static void sample_silence(struct session *session)
{
    for (uint32_t i = 0; i < session->roster.count; i++) {
        const struct connection *link = session->roster.members[i].owner;
        if (link)
            handle(session, &(struct event){EVENT_SILENCE, i, io_silence(link->fd), NULL});
    }
}

static void conclude(struct session *session, int slurm_code, int64_t asked)
{
    const struct watched_step *step = session->config.watch_argument;
    struct watch *watch = session->state;

    if (watch->is_concluded)
        return;
    watch->is_concluded = true;
    monitor_finish(&watch->monitor, slurm_code, asked, clock_now());
    watch->monitor.evidence.end_date = time(NULL);
    step->conclude(&watch->monitor, session->roster.gpus);
}

static void on_tick(struct session *session)
{
    const struct watched_step *step = session->config.watch_argument;
    struct watch *watch = session->state;

    if (clock_now() >= watch->next_sample) {
        watch->next_sample = clock_now() + SAMPLE_MS;
        sample_silence(session);
    }
    if (handle(session, &(struct event){.type = EVENT_TICK}) & ACTION_LAST_CALL &&
        step->job_is_ending())
        conclude(session, 128 + SIGTERM, clock_now() - 3 * IO_PROBE_MS);
}

/* Where exits still come, there are many of them. */
static void await_last_events(struct session *session)
{
    const struct monitor *monitor = monitor_of(session);
    int64_t deadline = clock_now() + LAST_EVENTS_MS;

    while (monitor->exit_count < monitor->evidence.world_size &&
           !TAILQ_EMPTY(&session->connections.admitted) && clock_now() < deadline) {
        uint32_t seen = monitor->evidence.ended_count + monitor->exit_count;
        connections_poll(&session->connections, LAST_POLL_MS);
        if (monitor->evidence.ended_count + monitor->exit_count > seen)
            deadline = clock_now() + LAST_EVENTS_MS;
    }
}

/* Slurm may set a node down seconds after it died. Any frame makes a live kernel answer. */
static int64_t question_nodes(struct session *session)
{
    const struct liveness *liveness = &monitor_of(session)->liveness;
    int64_t asked = clock_now() - JIFFY_MS;

    for (uint32_t i = 0; i < session->roster.count; i++)
        if (liveness_has_tasks(liveness, i))
            session_send_text(session, session->roster.members[i].owner, FRAME_ASK_LIST, "");
    sample_silence(session);
    for (uint32_t i = 0; i < session->roster.count && clock_now() - asked < SETTLE_MS;) {
        if (liveness_is_present(liveness, i) && liveness->nodes[i].heard_at < asked) {
            connections_poll(&session->connections, LAST_POLL_MS);
            sample_silence(session);
        } else {
            i++;
        }
    }
    return asked;
}

static void finish(struct session *session, int slurm_code)
{
    if (session->done)
        return;
    await_last_events(session);
    conclude(session, slurm_code, question_nodes(session));
}

static void leave(struct session *session)
{
    monitor_free(monitor_of(session));
}

const struct phase watch_phase = {.state_size = sizeof(struct watch),
                                  .enter = enter,
                                  .frame = on_frame,
                                  .lost = on_lost,
                                  .tick = on_tick,
                                  .finish = finish,
                                  .leave = leave};
