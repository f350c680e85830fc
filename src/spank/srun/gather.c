/*
 * The first phase: wait until the check-ins add up to the whole step.
 *
 * The wait counts from the first check-in, and only while that node keeps answering ASK_LIST. So
 * the time in which the job is suspended does not count, although srun itself may run on.
 */
#include <stdlib.h>
#include <string.h>

#include "proto/startup.h"
#include "srun/phase.h"
#include "util/clock.h"
#include "util/log.h"

#define NAME_LATE_MS 30000
/* A node's HELLO has arrived before it starts tasks. */
#define UNGREETED_TICKS 12
#define NODES_PER_EXTRA_TICK 25

struct gather {
    uint32_t greeted_nodes;
    uint64_t greeted_tasks;
    uint32_t ungreeted_ticks;
    struct stopwatch waited; /* read only when the list comes */
    bool asking;
    bool named_late;
    struct buf list; /* the step's nodes, to name the missing ones */
};

static void on_hello(struct session *session, struct connection *node, uint32_t tasks)
{
    struct gather *gather = session->state;

    (void)node;
    gather->greeted_nodes++;
    gather->greeted_tasks += tasks;
    gather->ungreeted_ticks = 0;
}

/* srun has options that we do not know, so only the step itself shows whether ours have worked. */
static int check_plan(const struct session *session, struct error *err)
{
    const struct session_config *config = &session->config;
    const struct roster *roster = &session->roster;

    for (uint32_t i = 0; config->left_out && i < roster->count; i++)
        if (node_set_has(config->left_out, roster->members[i].name))
            return error_set(err,
                             "the step has %.64s, which this run has found bad; submit the job "
                             "again with --exclude=%.64s",
                             roster->members[i].name, roster->members[i].name);
    if (config->world_size && config->world_size != roster->world_size)
        return error_set(err,
                         "the step has %u tasks, and the last attempt had %u; give srun --ntasks",
                         roster->world_size, config->world_size);
    return 0;
}

static void complete(struct session *session)
{
    struct roster *roster = &session->roster;
    struct error err;

    session->result.gpus = roster->gpus;
    session->result.was_refused = check_plan(session, &err) < 0;
    if (session->result.was_refused || roster_order(roster, &session->world, &err) < 0) {
        session_fail(session, "%s", err.text);
        return;
    }
    connections_stop_listening(&session->connections);
    for (uint32_t i = 0; i < roster->count; i++)
        ((struct connection *)roster->members[i].owner)->member = i;
    session_next(session, &check_phase);
}

static void on_frame(struct session *session, struct connection *node, const struct frame *frame)
{
    struct gather *gather = session->state;
    const char *list = frame_get_text(frame, FRAME_LIST);
    struct checkin checkin;
    struct error err;

    if (list) {
        buf_truncate(&gather->list, 0);
        buf_puts(&gather->list, list);
        stopwatch_read(&gather->waited);
        gather->asking = false;
    } else if (node->checked_in || !message_get(&checkin, &checkin_message, frame)) {
        session_fail(session,
                     "%.64s sent a garbled message; check the network and the plugin there",
                     node->name);
    } else if (roster_add(&session->roster, &checkin, node, &err) < 0) {
        session_fail(session, "%s", err.text);
    } else {
        node->checked_in = true;
        node->member = session->roster.count - 1;
        if (session->roster.count == 1)
            gather->waited = stopwatch_start();
        if (roster_complete(&session->roster))
            complete(session);
    }
}

static const char *missing_nodes(const struct session *session, struct buf *names)
{
    const struct gather *gather = session->state;

    if (gather->list.len)
        roster_name_missing(names, &session->roster, gather->list.data);
    if (names->len)
        return names->data;
    return "some nodes";
}

/* For the run's policy, which leaves them out. */
static const char *give_up_on_nodes(struct session *session, struct buf *names)
{
    struct node_set came = {0};

    roster_add_nodes(&came, &session->roster);
    node_set_add_list(&session->result.missing, buf_text(&((struct gather *)session->state)->list));
    node_set_remove_all(&session->result.missing, &came);
    node_set_free(&came);
    return missing_nodes(session, names);
}

static void on_tick(struct session *session)
{
    struct gather *gather = session->state;
    uint32_t timeout = session->config.settings.timeout;
    struct buf names = {0};

    /* A quick step never gets here, and so never sends its list. */
    if (session->roster.count && !gather->asking) {
        gather->asking = true;
        session_send_text(session, session->roster.members[0].owner, FRAME_ASK_LIST, "");
    }
    /* Where no node calls at all, their own line says rendezvous=off, and none of them waits. */
    bool ungreeted = gather->greeted_nodes && session->config.launched() > gather->greeted_tasks;
    if (ungreeted)
        gather->ungreeted_ticks++;
    else
        gather->ungreeted_ticks = 0;
    if (gather->ungreeted_ticks > UNGREETED_TICKS + gather->greeted_nodes / NODES_PER_EXTRA_TICK) {
        session_fail(session,
                     "no check-in will come from %s: another plugin failed there, ours is "
                     "missing, or srun is out of reach; see the slurmd log, or use rendezvous=off",
                     give_up_on_nodes(session, &names));
    } else if (gather->waited.elapsed >= timeout * 1000LL) {
        session_fail(session,
                     "%s did not check in within timeout=%u; look for a slow prolog or container "
                     "import there, or raise timeout=",
                     give_up_on_nodes(session, &names), timeout);
    } else if (gather->waited.elapsed >= NAME_LATE_MS && !gather->named_late) {
        gather->named_late = true;
        log_line(LOG_NOTICE, "still waiting for %s after %d s; giving up at timeout=%u",
                 missing_nodes(session, &names), NAME_LATE_MS / 1000, timeout);
    }
    buf_free(&names);
}

static void leave(struct session *session)
{
    buf_free(&((struct gather *)session->state)->list);
}

const struct phase gather_phase = {.is_startup = true,
                                   .state_size = sizeof(struct gather),
                                   .hello = on_hello,
                                   .frame = on_frame,
                                   .tick = on_tick,
                                   .leave = leave};
