#include "srun/session.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "net/io.h"
#include "proto/order.h"
#include "srun/connections.h"
#include "util/text.h"

#define TICK_MS 250
#define NAME_LATE_MS 30000
/* A node greets before it starts tasks, so this only has to cover a resent packet. */
#define UNGREETED_TICKS 8
#define NODES_PER_EXTRA_TICK 25
#define END_STEP_MS 1500

enum phase { GATHERING, ANSWERED, FAILED, ENDED };

struct server {
    pthread_t thread;
    struct hub hub;
    struct ticket ticket;
    struct settings settings;
    struct server_hooks hooks;
    struct roster roster;
    _Atomic enum phase phase;
    int64_t since; /* the first check-in, or the failure */
    uint32_t greeted_nodes;
    uint64_t greeted_tasks;
    uint32_t ungreeted_ticks;
    struct buf list; /* the step's nodes, to name the missing ones */
    bool asked_list;
    bool named_late;
};

static void send_signal(struct server *server, struct peer *peer, enum wire_type type)
{
    struct buf frame = {0};

    wire_put_text(&frame, type, "");
    hub_send(&server->hub, peer, &frame);
    buf_free(&frame);
}

/* Only the first failure is told: the others follow from it. */
static void fail(struct server *server, const struct error *err)
{
    struct peer *peer;

    if (server->phase != GATHERING)
        return;
    server->phase = FAILED;
    server->since = io_now();
    server->hooks.say(err->text);
    TAILQ_FOREACH (peer, &server->hub.admitted, link)
        send_signal(server, peer, WIRE_REFUSAL);
}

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

static int answer_all(struct server *server, struct error *err)
{
    struct roster *roster = &server->roster;
    struct answer answer = {0};
    struct buf order = {0};
    struct buf frame = {0};

    if (roster_settle(roster, &answer.world, err) < 0)
        return -1;
    if (roster->wants_order)
        encode_order(&order, roster);
    int rc = buf_check(&order, err);
    if (rc == 0) {
        server->phase = ANSWERED;
        hub_stop_listening(&server->hub);
        /* Before any task can print. */
        roster_report(roster, &answer.world, &server->settings, server->hooks.say);
    }
    TEXT_COPY(answer.srun_addr, roster->srun_addr);
    answer.order = order.data;
    answer.order_len = order.len;
    for (uint32_t i = 0; rc == 0 && i < roster->count; i++) {
        answer.world.node_rank = i;
        buf_truncate(&frame, 0);
        wire_put_answer(&frame, &answer);
        hub_send(&server->hub, roster->members[i].owner, &frame);
    }
    buf_free(&frame);
    buf_free(&order);
    return rc;
}

static bool has_token(const struct server *server, const struct hello *hello)
{
    unsigned char difference = 0;

    /* The time taken must not tell how much of a guess was right. */
    for (size_t i = 0; i < TOKEN_LEN; i++)
        difference |= (unsigned char)(hello->token[i] ^ server->ticket.token[i]);
    return !difference;
}

static bool on_hello(struct server *server, struct peer *peer, const struct frame *frame)
{
    struct hello hello;
    struct error err;

    if (!wire_get_hello(&hello, frame) || !has_token(server, &hello) ||
        !hub_admit(&server->hub, peer, hello.host))
        return false;
    server->greeted_nodes++;
    server->greeted_tasks += hello.tasks;
    server->ungreeted_ticks = 0;
    if (server->phase != GATHERING) {
        send_signal(server, peer, WIRE_REFUSAL);
    } else if (hello.version != WIRE_VERSION) {
        error_format(&err,
                     "%.64s speaks protocol %u and srun speaks %u; install one release of the "
                     "plugin everywhere",
                     hello.host, hello.version, WIRE_VERSION);
        fail(server, &err);
    }
    return true;
}

static int on_message(struct server *server, struct peer *peer, const struct frame *frame,
                      struct error *err)
{
    const char *failure = wire_get_text(frame, WIRE_FAILURE);
    const char *list = wire_get_text(frame, WIRE_LIST);
    struct checkin checkin;

    if (failure)
        return error_set(err, "%s", failure);
    if (list) {
        buf_truncate(&server->list, 0);
        buf_puts(&server->list, list);
        return 0;
    }
    if (peer->checked_in || !wire_get_checkin(&checkin, frame))
        return error_set(err,
                         "%.64s sent a garbled message; check the network and the plugin there",
                         peer->name);
    if (roster_add(&server->roster, &checkin, peer, err) < 0)
        return -1;
    peer->checked_in = true;
    if (server->roster.count == 1)
        server->since = io_now();
    return roster_complete(&server->roster) ? answer_all(server, err) : 0;
}

static bool on_frame(void *owner, struct peer *peer, const struct frame *frame)
{
    struct server *server = owner;
    struct error err;

    if (!peer->name)
        return on_hello(server, peer, frame);
    if (server->phase == GATHERING && on_message(server, peer, frame, &err) < 0)
        fail(server, &err);
    return true;
}

static void on_lost(void *server, struct peer *peer)
{
    struct error err;

    error_format(&err,
                 "%.64s dropped out during the start-up: a task was killed, another plugin failed "
                 "or the node was lost; see the other messages and its slurmd log",
                 peer->name);
    fail(server, &err);
}

static void on_starved(void *owner, int cause)
{
    struct server *server = owner;
    struct error err;

    error_format(&err,
                 "srun cannot take more than %u connections (%s); raise 'ulimit -n', or use "
                 "rendezvous=off",
                 server->greeted_nodes, strerror(cause));
    fail(server, &err);
}

static const char *missing_nodes(const struct server *server, struct buf *names)
{
    if (server->list.len)
        roster_name_missing(names, &server->roster, server->list.data);
    return names->len ? names->data : "some nodes";
}

static void watch_gathering(struct server *server)
{
    int64_t waited = server->roster.count ? io_now() - server->since : 0;
    struct buf names = {0};
    struct error err;

    /* A quick step never gets here, and so never sends its list. */
    if (server->roster.count && !server->asked_list) {
        server->asked_list = true;
        send_signal(server, server->roster.members[0].owner, WIRE_ASK_LIST);
    }
    bool ungreeted = server->hooks.launched() > server->greeted_tasks;
    server->ungreeted_ticks = ungreeted ? server->ungreeted_ticks + 1 : 0;
    if (server->ungreeted_ticks > UNGREETED_TICKS + server->greeted_nodes / NODES_PER_EXTRA_TICK) {
        error_format(&err,
                     "no check-in will come from %s: another plugin failed there, ours is "
                     "missing, or srun is out of reach; see the slurmd log, or use rendezvous=off",
                     missing_nodes(server, &names));
        fail(server, &err);
    } else if (waited >= server->settings.timeout * 1000LL) {
        error_format(&err, "%s did not check in within timeout=%u; check there, or raise timeout=",
                     missing_nodes(server, &names), server->settings.timeout);
        fail(server, &err);
    } else if (waited >= NAME_LATE_MS && !server->named_late && !server->settings.quiet) {
        server->named_late = true;
        error_format(&err, "still waiting for %s after %d s; giving up at timeout=%u",
                     missing_nodes(server, &names), NAME_LATE_MS / 1000, server->settings.timeout);
        server->hooks.say(err.text);
    }
    buf_free(&names);
}

static void tick(struct server *server)
{
    if (server->phase == GATHERING)
        watch_gathering(server);
    /* A node that never came would keep the failed step alive. */
    if (server->phase == FAILED && io_now() - server->since >= END_STEP_MS) {
        server->phase = ENDED;
        server->hooks.end_step();
    }
}

static void *serve(void *arg)
{
    struct server *server = arg;
    int64_t next_tick = io_now() + TICK_MS;

    /* Nodes hang up first, so that no answer is cut short. */
    while (server->phase != ANSWERED || !TAILQ_EMPTY(&server->hub.admitted)) {
        if (!hub_poll(&server->hub, TICK_MS))
            break;
        if (io_now() >= next_tick) {
            next_tick = io_now() + TICK_MS;
            tick(server);
        }
    }
    roster_free(&server->roster);
    return NULL;
}

/* srun waits for its signals on a thread of its own; ours must never take one. */
static int start_thread(struct server *server)
{
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    errno = pthread_create(&server->thread, NULL, serve, server);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return errno ? -1 : 0;
}

struct server *server_start(int listener, const struct ticket *ticket,
                            const struct settings *settings, const struct server_hooks *hooks,
                            struct error *err)
{
    static const struct hub_events events = {on_frame, on_lost, on_starved};
    struct server *server = calloc(1, sizeof *server);

    if (server) {
        server->ticket = *ticket;
        server->settings = *settings;
        server->hooks = *hooks;
        if (hub_open(&server->hub, listener, &events, server) == 0 && start_thread(server) == 0)
            return server;
    }
    error_format(err,
                 "srun cannot wait for the nodes (%s); raise 'ulimit -n -u', or use rendezvous=off",
                 strerror(errno));
    if (server)
        hub_close(&server->hub);
    else
        io_hang_up(&listener);
    free(server);
    return NULL;
}

bool server_has_failed(const struct server *server)
{
    return server->phase == FAILED || server->phase == ENDED;
}

void server_stop(struct server *server)
{
    if (!server)
        return;
    hub_stop(&server->hub);
    pthread_join(server->thread, NULL);
    hub_close(&server->hub);
    buf_free(&server->list);
    free(server);
}
