#include "watch/step/links.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "util/log.h"
#include "util/text.h"

#define TICK_MS 250
#define SAMPLE_MS 1000
/* A node reports an exit before Slurm does, but by another connection. */
#define LAST_EVENTS_MS 300
#define SETTLE_MS 1000
#define LAST_POLL_MS 10
/* The kernel counts a connection's silence in its own ticks. */
#define JIFFY_MS 10

static const struct {
    const struct message_kind *kind;
    enum event_type type;
} events[] = {
    {&activity_message, EVENT_ACTIVITY},   {&idle_message, EVENT_IDLE},
    {&signalled_message, EVENT_SIGNALLED}, {&ending_message, EVENT_ENDING},
    {&task_exit_message, EVENT_TASK_EXIT}, {&stack_report_message, EVENT_STACK_REPORT},
    {&health_message, EVENT_HEALTH},       {&progress_message, EVENT_PROGRESS},
    {&look_message, EVENT_LOOK},
};

/* Frees `frames`. */
static void send_to(struct links *links, uint32_t node, struct buf *frames)
{
    if (links->nodes[node] && frames->len)
        connections_send(&links->connections, links->nodes[node], frames);
    buf_free(frames);
}

static void send_actions(struct links *links, uint32_t node, unsigned actions)
{
    const struct monitor *monitor = &links->monitor;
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
    send_to(links, node, &frames);
}

static void handle(struct links *links, const struct event *event)
{
    struct monitor *monitor = &links->monitor;
    unsigned actions = monitor_handle(monitor, event, clock_now());

    log_lines(LOG_ERROR, &monitor->notices);
    for (uint32_t i = 0; actions && i < monitor->evidence.node_count; i++)
        if (liveness_has_tasks(&monitor->liveness, i))
            send_actions(links, i, actions);
    if (actions || event->type == EVENT_SIGNALLED)
        links->on_news(links, event, actions);
}

static bool on_frame(void *links, struct connection *node, const struct frame *frame)
{
    union {
        struct activity activity;
        struct progress_report progress;
        struct look look;
        struct idle_report idle;
        struct signalled signalled;
        struct ending ending;
        struct task_exit exit;
        struct stack_report stacks;
        struct health health;
    } got;

    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (message_get(&got, events[i].kind, frame))
            handle(links, &(struct event){events[i].type, node->member, 0, &got});
    return true;
}

static void on_lost(void *links, struct connection *node)
{
    ((struct links *)links)->nodes[node->member] = NULL;
    handle(links, &(struct event){.type = EVENT_HUNG_UP, .node = node->member});
}

static bool receive_node(struct links *links, uint32_t index)
{
    struct watched_node *watched = &links->monitor.evidence.nodes[index];
    struct connection *link = NULL;
    struct step_node node;
    struct buf answer = {0};
    struct frame frame;

    if (!channel_receive(links->srun, &frame, clock_now() + HELPER_START_MS) ||
        !helper_get(&node, sizeof node, &frame, FRAME_NODE))
        return false;
    watched->name = strdup(node.name);
    watched->tasks = node.tasks;
    if (node.has_link)
        link = connections_add(&links->connections, channel_take_descriptor(links->srun));
    if (!link || !connections_admit(&links->connections, link, node.name)) {
        watched->hung_up = true;
        return watched->name;
    }
    link->member = index;
    links->nodes[index] = link;
    io_keep_probing(link->fd);
    buf_add(&answer, frame.body, frame.len);
    send_to(links, index, &answer);
    return watched->name;
}

bool links_open(struct links *links, const struct step_watch *watch)
{
    static const struct connection_events handlers = {on_frame, on_lost, NULL};
    struct evidence *evidence = &links->monitor.evidence;
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    links->nodes = calloc(watch->nodes, sizeof(struct connection *));
    if (!links->nodes || connections_open(&links->connections, -1, &handlers, links) < 0 ||
        !monitor_init(&links->monitor, &links->brief->handoff.settings, watch->world_size,
                      watch->nodes, clock_now()))
        return false;
    evidence->job_id = links->brief->job_id;
    evidence->step_id = links->brief->step_id;
    evidence->slurm = links->brief->slurm;
    for (uint32_t i = 0; i < watch->nodes; i++)
        if (!receive_node(links, i))
            return false;
    return true;
}

static void sample_silence(struct links *links)
{
    for (uint32_t i = 0; i < links->monitor.evidence.node_count; i++) {
        const struct connection *link = links->nodes[i];
        if (link)
            handle(links, &(struct event){EVENT_SILENCE, i, io_silence(link->fd), NULL});
    }
}

bool links_serve(struct links *links, struct frame *frame)
{
    int64_t next_tick = clock_now() + TICK_MS;
    int64_t next_sample = 0;

    while (!channel_receive(links->srun, frame, 0)) {
        struct pollfd fds[] = {{links->srun->fd, POLLIN, 0}, {links->connections.epoll, POLLIN, 0}};
        if (links->srun->fd < 0)
            return false;
        poll(fds, COUNT_OF(fds), TICK_MS);
        connections_poll(&links->connections, 0);
        if (clock_now() < next_tick)
            continue;
        next_tick = clock_now() + TICK_MS;
        if (clock_now() >= next_sample) {
            next_sample = clock_now() + SAMPLE_MS;
            sample_silence(links);
        }
        handle(links, &(struct event){.type = EVENT_TICK});
    }
    return true;
}

/* Where exits still come, there are many of them. */
static void await_last_events(struct links *links)
{
    const struct monitor *monitor = &links->monitor;
    int64_t deadline = clock_now() + LAST_EVENTS_MS;

    while (monitor->exit_count < monitor->evidence.world_size &&
           !TAILQ_EMPTY(&links->connections.admitted) && clock_now() < deadline) {
        uint32_t seen = monitor->evidence.ended_count + monitor->exit_count;
        connections_poll(&links->connections, LAST_POLL_MS);
        if (monitor->evidence.ended_count + monitor->exit_count > seen)
            deadline = clock_now() + LAST_EVENTS_MS;
    }
}

/* Slurm may set a node down seconds after it died. Any frame makes a live kernel answer. */
static int64_t question_nodes(struct links *links)
{
    const struct liveness *liveness = &links->monitor.liveness;
    int64_t asked = clock_now() - JIFFY_MS;

    for (uint32_t i = 0; i < links->monitor.evidence.node_count; i++) {
        struct buf frame = {0};
        if (liveness_has_tasks(liveness, i))
            frame_put_text(&frame, FRAME_ASK_LIST, "");
        send_to(links, i, &frame);
    }
    sample_silence(links);
    for (uint32_t i = 0;
         i < links->monitor.evidence.node_count && clock_now() - asked < SETTLE_MS;) {
        if (liveness_is_present(liveness, i) && liveness->nodes[i].heard_at < asked) {
            connections_poll(&links->connections, LAST_POLL_MS);
            sample_silence(links);
        } else {
            i++;
        }
    }
    return asked;
}

int64_t links_settle(struct links *links)
{
    await_last_events(links);
    return question_nodes(links);
}
