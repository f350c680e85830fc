#include "watch/step/links.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "util/text.h"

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
    {&look_message, EVENT_LOOK},           {&training_message, EVENT_TRAINING},
    {&handlers_message, EVENT_HANDLERS},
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
    const struct monitor *monitor = links->monitor;
    const struct health *health = &monitor->evidence.nodes[node].health;
    enum health_source fault = evidence_find_fault(&monitor->evidence, node);
    struct buf frames = {0};

    if (actions & ACTION_ASK_STACKS)
        message_put(&frames, &stack_request_message,
                    &(struct stack_request){monitor->stall.serial});
    if (actions & ACTION_ASK_HEALTH)
        frame_put_text(&frames, FRAME_ASK_HEALTH, "");
    if (actions & ACTION_RULE_ON_HEALTH)
        frame_put_text(&frames, FRAME_HEALTH_RULING,
                       fault == HEALTH_SOURCES ? "" : health->answers[fault].text);
    if (actions & ACTION_ASK_HANDLERS)
        frame_put_text(&frames, FRAME_ASK_HANDLERS, "");
    if (actions & ACTION_SIGNAL)
        message_put(&frames, &signalled_message,
                    &(struct signalled){.signal = monitor->signal_to_send});
    if (actions & ACTION_TERMINATE)
        frame_put_text(&frames, FRAME_TERMINATE, "");
    if (actions & ACTION_KILL)
        frame_put_text(&frames, FRAME_KILL, "");
    send_to(links, node, &frames);
}

void links_send(struct links *links, unsigned actions)
{
    const struct monitor *monitor = links->monitor;

    for (uint32_t i = 0; actions && links->nodes && i < monitor->evidence.node_count; i++)
        if (liveness_has_tasks(&monitor->liveness, i))
            send_actions(links, i, actions);
}

static void handle(struct links *links, const struct event *event)
{
    links_send(links, links->handle(links->owner, event));
}

static bool on_frame(void *links, struct connection *node, const struct frame *frame)
{
    union {
        struct activity activity;
        struct progress_report progress;
        struct training_report training;
        struct handlers handlers;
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

static bool receive_node(struct links *links, struct channel *srun, uint32_t index)
{
    struct watched_node *watched = &links->monitor->evidence.nodes[index];
    struct connection *link = NULL;
    struct step_node node;
    struct buf answer = {0};
    struct frame frame;

    if (!channel_receive(srun, &frame, clock_now() + HELPER_START_MS) ||
        !helper_get(&node, sizeof node, &frame, FRAME_NODE))
        return false;
    watched->name = strdup(node.name);
    watched->tasks = node.tasks;
    if (node.has_link)
        link = connections_add(&links->connections, channel_take_descriptor(srun));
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

bool links_open(struct links *links, struct channel *srun)
{
    static const struct connection_events handlers = {on_frame, on_lost, NULL};
    uint32_t count = links->monitor->evidence.node_count;
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    links->nodes = calloc(count, sizeof(struct connection *));
    links->next_tick = clock_now() + LINKS_TICK_MS;
    if (!links->nodes || connections_open(&links->connections, -1, &handlers, links) < 0)
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (!receive_node(links, srun, i))
            return false;
    return true;
}

void links_close(struct links *links)
{
    if (links->nodes)
        connections_close(&links->connections);
    free(links->nodes);
    links->nodes = NULL;
}

static void sample_silence(struct links *links)
{
    for (uint32_t i = 0; i < links->monitor->evidence.node_count; i++) {
        const struct connection *link = links->nodes[i];
        if (link)
            handle(links, &(struct event){EVENT_SILENCE, i, io_silence(link->fd), NULL});
    }
}

void links_work(struct links *links)
{
    connections_poll(&links->connections, 0);
    if (clock_now() < links->next_tick)
        return;
    links->next_tick = clock_now() + LINKS_TICK_MS;
    if (clock_now() >= links->next_sample) {
        links->next_sample = clock_now() + SAMPLE_MS;
        sample_silence(links);
    }
    handle(links, &(struct event){.type = EVENT_TICK});
}

/* A large step's exits take a while to arrive, so we wait on for as long as they keep coming. */
static void await_last_events(struct links *links)
{
    const struct monitor *monitor = links->monitor;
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
    const struct liveness *liveness = &links->monitor->liveness;
    int64_t asked = clock_now() - JIFFY_MS;

    for (uint32_t i = 0; i < links->monitor->evidence.node_count; i++) {
        struct buf frame = {0};
        if (liveness_has_tasks(liveness, i))
            frame_put_text(&frame, FRAME_ASK_LIST, "");
        send_to(links, i, &frame);
    }
    sample_silence(links);
    for (uint32_t i = 0;
         i < links->monitor->evidence.node_count && clock_now() - asked < SETTLE_MS;) {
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
