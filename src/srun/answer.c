/* The phase that lets the programs start. The nodes hang up first, so no answer is cut short. */
#include <stdlib.h>

#include "proto/order.h"
#include "proto/startup.h"
#include "proto/watch.h"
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

static void enter(struct session *session)
{
    const struct roster *roster = &session->roster;
    const struct settings *settings = &session->config.settings;
    struct answer answer = {.world = session->world,
                            .watch = settings->watch,
                            .activity_ms = watch_activity_ms(settings)};
    struct buf order = {0};

    /* Before any task can print. */
    roster_report(roster, &session->world);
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
        session_send(session, roster->members[i].owner, &frames);
    }
    buf_free(&order);
    if (settings->watch)
        session_next(session, session->config.watch);
}

static void on_tick(struct session *session)
{
    session->done = TAILQ_EMPTY(&session->connections.admitted);
}

const struct phase answer_phase = {.enter = enter, .tick = on_tick};
