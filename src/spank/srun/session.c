/*
 * The session admits nodes, and hands their frames to the current phase:
 *
 *   gather -> check -> answer, which under watch hands the nodes to the controller
 *      \________\-> failed
 */
#include "srun/phase.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "proto/startup.h"
#include "proto/task_exit.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"
#include "util/thread.h"

#define TICK_MS 250

static void leave_phase(struct session *session)
{
    if (session->phase && session->phase->leave)
        session->phase->leave(session);
    free(session->state);
    session->state = NULL;
}

void session_next(struct session *session, const struct phase *phase)
{
    static const struct phase none = {0};

    leave_phase(session);
    session->state = calloc(1, phase->state_size + 1);
    if (session->state)
        session->phase = phase;
    else
        session->phase = &none;
    if (!session->state) {
        log_line(LOG_ERROR, "out of memory");
        session->result.failed = true;
        session->config.end_step();
    } else if (phase->enter) {
        phase->enter(session);
    }
}

void session_fail(struct session *session, const char *format, ...)
{
    va_list args;

    if (!session->phase->is_startup)
        return;
    va_start(args, format);
    vsnprintf(session->result.failure.text, sizeof session->result.failure.text, format, args);
    va_end(args);
    session_next(session, &failed_phase);
}

void session_send(struct session *session, struct connection *node, struct buf *frames)
{
    if (node)
        connections_send(&session->connections, node, frames);
    buf_free(frames);
}

void session_send_text(struct session *session, struct connection *node, enum frame_type type,
                       const char *text)
{
    struct buf frame = {0};

    frame_put_text(&frame, type, text);
    session_send(session, node, &frame);
}

static bool has_token(const struct session *session, const struct hello *hello)
{
    unsigned char difference = 0;

    /* The time taken must not tell how much of a guess was right. */
    for (size_t i = 0; i < TOKEN_LEN; i++)
        difference |= (unsigned char)(hello->token[i] ^ session->config.ticket.token[i]);
    return !difference;
}

static bool on_hello(struct session *session, struct connection *node, const struct frame *frame)
{
    struct hello hello;

    if (!session->phase->hello || !hello_get(&hello, frame) || !has_token(session, &hello) ||
        !connections_admit(&session->connections, node, hello.host))
        return false;
    if (hello.protocol != PROTOCOL && session->phase->is_startup)
        session_fail(session, "%.64s: " RELEASES_DIFFER, hello.host, hello.release,
                     PACKAGE_VERSION);
    else
        session->phase->hello(session, node, hello.tasks);
    return true;
}

static void note_early_exit(struct session *session, const struct frame *frame)
{
    struct task_exit report;

    if (session->has_ended_step || !message_get(&report, &task_exit_message, frame))
        return;
    if (WIFSIGNALED((int)report.status))
        session->result.killed_nodes++;
    else
        session->result.exited_nodes++;
}

static bool on_frame(void *owner, struct connection *node, const struct frame *frame)
{
    struct session *session = owner;
    const char *failure = frame_get_text(frame, FRAME_FAILURE);

    if (!node->name)
        return on_hello(session, node, frame);
    if (failure && session->phase->is_startup) {
        node_set_add_list(&session->result.failing, node->name);
        session_fail(session, "%s", failure);
    } else if (frame->type == FRAME_TASK_EXIT) {
        note_early_exit(session, frame);
    } else if (session->phase->frame) {
        session->phase->frame(session, node, frame);
    }
    return true;
}

static void on_lost(void *owner, struct connection *node)
{
    struct session *session = owner;

    if (node->checked_in && node->member < session->roster.count)
        session->roster.members[node->member].owner = NULL;
    if (session->phase->is_startup)
        node_set_add_list(&session->result.missing, node->name);
    session_fail(session,
                 "%.64s dropped out during the start-up: a task was killed, another plugin failed "
                 "or the node was lost; see the other messages and its slurmd log",
                 node->name);
    if (session->phase->lost)
        session->phase->lost(session, node);
}

static void on_starved(void *owner, int cause)
{
    struct session *session = owner;
    const struct connection *node;
    uint32_t count = 0;

    TAILQ_FOREACH (node, &session->connections.admitted, link)
        count++;
    session_fail(session,
                 "srun cannot take more than %u connections (%s); raise 'ulimit -n', or use "
                 "rendezvous=off",
                 count, strerror(cause));
}

static void *serve(void *arg)
{
    struct session *session = arg;
    int64_t next_tick = clock_now() + TICK_MS;

    session_next(session, &gather_phase);
    while (!session->done && connections_poll(&session->connections, TICK_MS)) {
        if (clock_now() < next_tick)
            continue;
        next_tick = clock_now() + TICK_MS;
        if (session->phase->tick)
            session->phase->tick(session);
    }
    if (session->done && session->phase->finish)
        session->phase->finish(session);
    if (session->done)
        roster_free(&session->roster);
    return NULL;
}

struct session *session_start(int listener, const struct session_config *config, struct error *err)
{
    static const struct connection_events events = {on_frame, on_lost, on_starved};
    struct session *session = calloc(1, sizeof *session);

    if (session) {
        session->config = *config;
        if (connections_open(&session->connections, listener, &events, session) == 0 &&
            thread_start(&session->thread, serve, session) == 0)
            return session;
    }
    error_format(err,
                 "srun cannot wait for the nodes (%s); raise 'ulimit -n -u', or use rendezvous=off",
                 strerror(errno));
    if (session)
        connections_close(&session->connections);
    else
        io_hang_up(&listener);
    free(session);
    return NULL;
}

struct session_result session_stop(struct session *session)
{
    connections_stop(&session->connections);
    pthread_join(session->thread, NULL);

    /* A node reports a task's exit before srun hears of it, but we may not have read that yet. */
    if (!session->done)
        connections_poll(&session->connections, 0);
    leave_phase(session);
    struct session_result result = session->result;
    connections_close(&session->connections);
    roster_free(&session->roster);
    free(session);
    return result;
}
