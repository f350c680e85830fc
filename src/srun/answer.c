/* The phase that lets the programs start. The nodes hang up first, so no answer is cut short. */
#include <stdlib.h>

#include "proto/order.h"
#include "proto/startup.h"
#include "srun/phase.h"
#include "util/text.h"

/* Output is reported this many times within the shortest stall that matters. */
#define REPORTS_PER_STALL 8
#define REPORT_MS_MAX 20000U

static void encode_order(struct buf *out, const struct roster *roster)
{
    uint32_t *order = calloc(roster->count, sizeof *order);

    out->failed |= !order;
    for (uint32_t i = 0; order && i < roster->count; i++)
        order[i] = roster->members[i].list_index;
    if (order)
        order_encode(out, order, roster->count);
    free(order);
}

static void decide_watch(struct session *session)
{
    const struct settings *settings = &session->config.settings;
    uint32_t stall = settings->stall;

    if (!stall || (settings->stall_limit && settings->stall_limit < stall))
        stall = settings->stall_limit;
    session->watching = settings->watch && session_all_can(session, CAN_WATCH_FACTS, SETTING_WATCH);
    if (session->watching)
        session->activity_ms = stall * (1000 / REPORTS_PER_STALL);
    else
        session->activity_ms = 0;
    if (session->activity_ms > REPORT_MS_MAX)
        session->activity_ms = REPORT_MS_MAX;
}

static void enter(struct session *session)
{
    const struct roster *roster = &session->roster;
    struct answer answer = {.world = session->world};
    struct buf order = {0};

    /* Before any task can print. */
    roster_report(roster, &session->world);
    decide_watch(session);
    if (roster->wants_order)
        encode_order(&order, roster);
    TEXT_COPY(answer.srun_addr, roster->srun_addr);
    answer.order = order.data;
    answer.order_len = order.len;
    for (uint32_t i = 0; i < roster->count; i++) {
        struct decision decision = {.watch = session->watching,
                                    .activity_ms = session->activity_ms};
        struct buf frames = {.failed = order.failed};
        if (session->network_changed)
            TEXT_COPY(decision.node_addr, roster->members[i].offer->node_addr);
        if (session->network_changed || session->watching)
            message_put(&frames, &decision_message, &decision);
        answer.world.node_rank = i;
        answer_put(&frames, &answer);
        session_send(session, roster->members[i].owner, &frames);
    }
    buf_free(&order);
    if (session->watching)
        session_next(session, session->config.watch);
}

static void on_tick(struct session *session)
{
    session->done = TAILQ_EMPTY(&session->connections.admitted);
}

const struct phase answer_phase = {.enter = enter, .tick = on_tick};
