/* The phase after a failed start-up: refuse every node, latecomers too, and then end the step. */
#include "srun/phase.h"
#include "util/clock.h"
#include "util/log.h"

#define END_STEP_MS 1500
/*
 * A run must know whether one node has dropped out or all do, as after scancel or with a broken
 * container image. The others follow within this time, which our refusal would hide.
 */
#define SPREAD_MS 1000

struct failed {
    int64_t since; /* when the nodes are refused */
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

static void on_tick(struct session *session)
{
    struct failed *failed = session->state;
    struct connection *node;

    if (!failed->has_refused && clock_now() >= failed->since) {
        failed->has_refused = true;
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
    if (result->missing.count && session->config.is_attempt)
        failed->since += SPREAD_MS;
    result->failed = true;
    log_line(LOG_ERROR, "%s", result->failure.text);
    roster_add_nodes(&result->nodes, &session->roster);
    node_set_add_all(&result->nodes, &result->missing);
    node_set_add_all(&result->nodes, &result->failing);
    on_tick(session);
}

const struct phase failed_phase = {.state_size = sizeof(struct failed),
                                   .enter = enter,
                                   .hello = on_hello,
                                   .lost = on_lost,
                                   .tick = on_tick};
