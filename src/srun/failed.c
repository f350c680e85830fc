/* The phase after a failed start-up: refuse every node, latecomers too, and then end the step. */
#include "srun/phase.h"
#include "util/clock.h"
#include "util/log.h"

#define END_STEP_MS 1500

struct failed {
    int64_t since;
    bool ended;
};

/* The node writes the reason to its log. */
static void refuse(struct session *session, struct connection *node, uint32_t tasks)
{
    (void)tasks;
    session_send_text(session, node, FRAME_REFUSAL, session->result.failure.text);
}

static void enter(struct session *session)
{
    struct connection *node;

    ((struct failed *)session->state)->since = clock_now();
    session->result.failed = true;
    log_line(LOG_ERROR, "%s", session->result.failure.text);
    TAILQ_FOREACH (node, &session->connections.admitted, link)
        refuse(session, node, 0);
}

/* A node that never came would keep the step alive. */
static void on_tick(struct session *session)
{
    struct failed *failed = session->state;

    if (!failed->ended && clock_now() - failed->since >= END_STEP_MS) {
        failed->ended = true;
        session->config.end_step();
    }
}

const struct phase failed_phase = {
    .state_size = sizeof(struct failed), .enter = enter, .hello = refuse, .tick = on_tick};
