/* The phase after a failed start-up: refuse every node, latecomers too, and then end the step. */
#include <poll.h>

#include "srun/phase.h"
#include "util/clock.h"
#include "util/log.h"

#define END_STEP_MS 1500
/*
 * A run must know whether one node has dropped out or all do, as after scancel or with a broken
 * container image. The others follow within this time, which our refusal would hide.
 */
#define SPREAD_MS 1000
/*
 * Each node fails to fetch an image in its own time, so we wait longer for those that are silent.
 */
#define IMAGE_MS 20000

struct failed {
    int64_t since; /* when the nodes are refused */
    int64_t latest;
    bool has_refused;
};

/* The node writes the reason to its log. */
static void refuse(struct session *session, struct connection *node, uint32_t tasks)
{
    (void)tasks;
    session_send_text(session, node, FRAME_REFUSAL, session->result.failure.text);
}

static void on_hello(struct session *session, struct connection *node, uint32_t tasks)
{
    if (((struct failed *)session->state)->has_refused)
        refuse(session, node, tasks);
}

static void on_lost(struct session *session, struct connection *node)
{
    if (((struct failed *)session->state)->has_refused)
        return;
    node_set_add_list(&session->result.missing, node->name);
    node_set_add_list(&session->result.nodes, node->name);
}

static void on_frame(struct session *session, struct connection *node, const struct frame *frame)
{
    if (frame->type == FRAME_CHECKIN && !node->checked_in) {
        node->checked_in = true;
        node->member = UINT32_MAX;
        node_set_add_list(&session->result.nodes, node->name);
    }
}

static bool awaits_nodes(const struct session *session)
{
    const struct connection *node;

    if (!session->result.exited_nodes || clock_now() >= ((struct failed *)session->state)->latest)
        return false;
    TAILQ_FOREACH (node, &session->connections.admitted, link)
        if (!node->checked_in)
            return true;
    return false;
}

/* What happens on most nodes is no node's fault. */
static void tell_failure(struct session *session)
{
    struct session_result *result = &session->result;
    struct failed *failed = session->state;

    if (failed->has_refused)
        return;
    failed->has_refused = true;
    if (session->config.is_attempt && 2 * (size_t)result->exited_nodes > result->nodes.count) {
        error_format(&result->failure,
                     "the tasks ended before their programs started, as when another plugin cannot "
                     "load a container's image; see the errors above");
        node_set_add_all(&result->failing, &result->nodes);
        node_set_free(&result->missing);
    }
    /*
     * During a start-up the controller has only one message for us: that it is ending the step
     * itself.
     */
    const struct channel *controller = session->config.controller;
    if (!controller || poll(&(struct pollfd){controller->fd, POLLIN, 0}, 1, 0) <= 0)
        log_line(LOG_ERROR, "%s", result->failure.text);
}

static void on_tick(struct session *session)
{
    struct failed *failed = session->state;
    struct connection *node;

    if (!failed->has_refused && awaits_nodes(session))
        failed->since = clock_now() + 1;
    if (!failed->has_refused && clock_now() >= failed->since) {
        tell_failure(session);
        TAILQ_FOREACH (node, &session->connections.admitted, link)
            refuse(session, node, 0);
    }
    /* A node that never came would keep the step alive. */
    if (!session->has_ended_step && clock_now() - failed->since >= END_STEP_MS) {
        session->has_ended_step = true;
        session->config.end_step();
    }
}

static void enter(struct session *session)
{
    struct failed *failed = session->state;
    struct session_result *result = &session->result;

    failed->since = clock_now();
    if (result->missing.count && session->config.is_attempt) {
        failed->latest = failed->since + IMAGE_MS;
        failed->since += SPREAD_MS;
    }
    result->failed = true;
    roster_add_nodes(&result->nodes, &session->roster);
    node_set_add_all(&result->nodes, &result->missing);
    node_set_add_all(&result->nodes, &result->failing);
    on_tick(session);
}

const struct phase failed_phase = {.state_size = sizeof(struct failed),
                                   .enter = enter,
                                   .hello = on_hello,
                                   .lost = on_lost,
                                   .frame = on_frame,
                                   .tick = on_tick,
                                   .leave = tell_failure};
