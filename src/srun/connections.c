#include "srun/connections.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "net/io.h"

/* Few, because srun needs the descriptors. A node is a stranger only until its first bytes. */
#define STRANGERS_MAX 16U
#define EVENTS_AT_ONCE 256
#define ACCEPTS_AT_ONCE 1024

static int watch(const struct hub *hub, int operation, int fd, uint32_t events, void *tag)
{
    struct epoll_event event = {.events = events, .data.ptr = tag};

    return epoll_ctl(hub->epoll, operation, fd, &event);
}

int hub_open(struct hub *hub, int listener, const struct hub_events *events, void *owner)
{
    *hub = (struct hub){.listener = listener, .stop = -1, .events = events, .owner = owner};
    TAILQ_INIT(&hub->admitted);
    TAILQ_INIT(&hub->strangers);
    hub->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (hub->epoll >= 0)
        hub->stop = eventfd(0, EFD_CLOEXEC);
    if (hub->stop < 0 || watch(hub, EPOLL_CTL_ADD, hub->stop, EPOLLIN, &hub->stop) < 0)
        return -1;
    return watch(hub, EPOLL_CTL_ADD, listener, EPOLLIN, &hub->listener);
}

/* A child of srun may hold a copy of the descriptor, which close() alone would leave watched. */
static void hang_up(const struct hub *hub, int *fd)
{
    if (*fd >= 0)
        watch(hub, EPOLL_CTL_DEL, *fd, 0, NULL);
    io_hang_up(fd);
}

static void release(struct hub *hub, struct peers *list, struct peer *peer)
{
    TAILQ_REMOVE(list, peer, link);
    hub->stranger_count -= list == &hub->strangers;
    hang_up(hub, &peer->fd);
    buf_free(&peer->in);
    buf_free(&peer->out);
    free(peer->name);
    free(peer);
}

static void release_all(struct hub *hub, struct peers *list)
{
    for (struct peer *peer = TAILQ_FIRST(list), *next; peer; peer = next) {
        next = TAILQ_NEXT(peer, link);
        release(hub, list, peer);
    }
}

void hub_stop_listening(struct hub *hub)
{
    hang_up(hub, &hub->listener);
}

void hub_close(struct hub *hub)
{
    hub_stop_listening(hub);
    release_all(hub, &hub->admitted);
    release_all(hub, &hub->strangers);
    if (hub->stop >= 0)
        close(hub->stop);
    if (hub->epoll >= 0)
        close(hub->epoll);
}

void hub_stop(struct hub *hub)
{
    eventfd_write(hub->stop, 1);
}

bool hub_admit(struct hub *hub, struct peer *peer, const char *name)
{
    peer->name = strdup(name);
    if (!peer->name)
        return false;
    TAILQ_REMOVE(&hub->strangers, peer, link);
    hub->stranger_count--;
    TAILQ_INSERT_TAIL(&hub->admitted, peer, link);
    return true;
}

/* Returns how much is dealt with, which after an error is all. */
static size_t send_some(const struct peer *peer, const struct buf *bytes)
{
    ssize_t sent = send(peer->fd, bytes->data, bytes->len, MSG_NOSIGNAL);

    if (sent >= 0)
        return (size_t)sent;
    return errno == EAGAIN ? 0 : bytes->len;
}

void hub_send(struct hub *hub, struct peer *peer, const struct buf *bytes)
{
    size_t sent = peer->out.len || bytes->failed ? 0 : send_some(peer, bytes);

    if (sent < bytes->len) {
        buf_add(&peer->out, bytes->data + sent, bytes->len - sent);
        watch(hub, EPOLL_CTL_MOD, peer->fd, EPOLLIN | EPOLLOUT, peer);
    }
    if (bytes->failed || peer->out.failed)
        shutdown(peer->fd, SHUT_RDWR);
}

static void flush(struct hub *hub, struct peer *peer)
{
    buf_consume(&peer->out, send_some(peer, &peer->out));
    if (!peer->out.len)
        watch(hub, EPOLL_CTL_MOD, peer->fd, EPOLLIN, peer);
}

static bool deliver(struct hub *hub, struct peer *peer)
{
    struct frame frame;

    for (;;) {
        long size = wire_frame(&frame, peer->in.data, peer->in.len,
                               peer->name ? WIRE_BODY_MAX : WIRE_HELLO_MAX);
        if (size <= 0)
            return size == 0;
        if (!hub->events->frame(hub->owner, peer, &frame))
            return false;
        buf_consume(&peer->in, (size_t)size);
    }
}

static void receive(struct hub *hub, struct peer *peer)
{
    if (io_receive(peer->fd, &peer->in) >= 0 && deliver(hub, peer))
        return;
    if (peer->name)
        hub->events->lost(hub->owner, peer);
    release(hub, peer->name ? &hub->admitted : &hub->strangers, peer);
}

static bool evict_stranger(struct hub *hub)
{
    struct peer *oldest = TAILQ_FIRST(&hub->strangers);

    /* The analyser does not see that TAILQ_REMOVE moves the list's head. */
    if (oldest)
        release(hub, &hub->strangers, oldest); /* NOLINT(clang-analyzer-unix.Malloc) */
    return oldest;
}

/* Returns 0 or an errno value. */
static int accept_one(struct hub *hub)
{
    int fd = accept4(hub->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

    if (fd < 0)
        return errno;
    struct peer *peer = calloc(1, sizeof *peer);
    if (!peer || watch(hub, EPOLL_CTL_ADD, fd, EPOLLIN, peer) < 0) {
        free(peer);
        close(fd);
        return ENOMEM;
    }
    peer->fd = fd;
    TAILQ_INSERT_TAIL(&hub->strangers, peer, link);
    hub->stranger_count++;
    receive(hub, peer);
    if (hub->stranger_count > STRANGERS_MAX)
        evict_stranger(hub);
    return 0;
}

static void accept_all(struct hub *hub)
{
    for (int i = 0; i < ACCEPTS_AT_ONCE && hub->listener >= 0; i++) {
        int cause = accept_one(hub);
        bool starved = cause == EMFILE || cause == ENFILE || cause == ENOMEM || cause == ENOBUFS;
        /* accept() reports a full table even when nobody is waiting. */
        if (cause == EAGAIN || (starved && !io_wait(hub->listener, EPOLLIN, 0)))
            return;
        if (starved && !evict_stranger(hub)) {
            hub_stop_listening(hub);
            hub->events->starved(hub->owner, cause);
        }
    }
}

bool hub_poll(struct hub *hub, int milliseconds)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(hub->epoll, events, EVENTS_AT_ONCE, milliseconds);
    bool callers = false;
    bool stopped = false;

    for (int i = 0; i < count; i++) {
        void *tag = events[i].data.ptr;
        callers |= tag == &hub->listener;
        stopped |= tag == &hub->stop;
        if (tag == &hub->listener || tag == &hub->stop)
            continue;
        if (events[i].events & EPOLLOUT)
            flush(hub, tag);
        receive(hub, tag);
    }
    /* Last, since it evicts peers that `events` may point to. */
    if (callers)
        accept_all(hub);
    return !stopped;
}
