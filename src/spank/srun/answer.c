/* The phase that lets the programs start. The nodes hang up first, so no answer is cut short. */
#include <stdlib.h>

#include "common/order.h"
#include "link/helper.h"
#include "proto/startup.h"
#include "srun/phase.h"
#include "util/text.h"

static void put_order(struct buf *out, const struct roster *roster)
{
    uint32_t *order = calloc(roster->count, sizeof *order);
    size_t begun = frame_begin(out, FRAME_ORDER);

    out->failed |= !order;
    for (uint32_t i = 0; order && i < roster->count; i++)
        order[i] = roster->members[i].list_index;
    if (order)
        order_encode(out, order, roster->count);
    frame_end(out, begun);
    free(order);
}

/*
 * The controller sends the answer, so no program starts before the controller has that node's link.
 */
static void hand_over(struct session *session, struct member *member, struct buf *frames)
{
    struct connection *link = member->owner;
    struct step_node node = {.tasks = member->tasks, .has_link = link};
    struct buf frame = {.failed = frames->failed};
    size_t begun = frame_begin(&frame, FRAME_NODE);

    TEXT_COPY(node.name, member->name);
    buf_add(&frame, &node, sizeof node);
    if (link)
        buf_add(&frame, buf_text(&link->out), link->out.len);
    buf_add(&frame, frames->data, frames->len);
    frame_end(&frame, begun);
    channel_send_with(session->config.controller, &frame, link ? &link->fd : NULL, node.has_link);
    if (link)
        connections_let_go(&session->connections, link);
    member->owner = NULL;
    buf_free(frames);
}

static void answer_nodes(struct session *session)
{
    const struct roster *roster = &session->roster;
    struct answer answer = {.world = session->world,
                            .watch = session->config.controller != NULL,
                            .activity_ms = settings_activity_ms(&session->config.settings)};
    struct buf order = {0};

    if (roster->wants_order)
        put_order(&order, roster);
    TEXT_COPY(answer.srun_addr, roster->srun_addr);
    for (uint32_t i = 0; i < roster->count; i++) {
        struct buf frames = {.failed = order.failed};
        if (session->network_changed)
            TEXT_COPY(answer.node_addr, roster->members[i].offer->node_addr);
        answer.world.node_rank = i;
        buf_add(&frames, buf_text(&order), order.len);
        message_put(&frames, &answer_message, &answer);
        if (answer.watch)
            hand_over(session, &roster->members[i], &frames);
        else
            session_send(session, roster->members[i].owner, &frames);
    }
    buf_free(&order);
}

static void enter(struct session *session)
{
    /* Before any task can print. */
    roster_report(&session->roster, &session->world);
    /* A link cannot be given away while its frame is being handled, so that waits for finish(). */
    if (session->config.controller)
        session->done = true;
    else
        answer_nodes(session);
}

static void on_tick(struct session *session)
{
    session->done |= TAILQ_EMPTY(&session->connections.admitted);
}

static void finish(struct session *session)
{
    const struct roster *roster = &session->roster;
    const struct step_watch watch = {roster->world_size, roster->count, roster->gpus};
    struct buf frame = {0};

    if (!session->config.controller)
        return;
    helper_put(&frame, FRAME_WATCH, &watch, sizeof watch, NULL);
    channel_send(session->config.controller, &frame);
    answer_nodes(session);
}

const struct phase answer_phase = {.enter = enter, .tick = on_tick, .finish = finish};
