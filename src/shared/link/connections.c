#include "link/connections.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "net/io.h"

/*
 * We keep few connections that have not shown the token, because srun needs the descriptors. A
 * real node shows it in its first bytes.
 */
#define STRANGERS_MAX 16U
#define EVENTS_AT_ONCE 256
#define ACCEPTS_AT_ONCE 1024

static int watch(const struct connections *all, int operation, int fd, uint32_t events, void *tag)
{
    struct epoll_event event = {.events = events, .data.ptr = tag};

    return epoll_ctl(all->epoll, operation, fd, &event);
}

int connections_open(struct connections *all, int listener, const struct connection_events *events,
                     void *owner)
{
    *all = (struct connections){.listener = listener, .stop = -1, .events = events, .owner = owner};
    TAILQ_INIT(&all->admitted);
    TAILQ_INIT(&all->strangers);
    all->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (all->epoll >= 0)
        all->stop = eventfd(0, EFD_CLOEXEC);
    if (all->stop < 0 || watch(all, EPOLL_CTL_ADD, all->stop, EPOLLIN, &all->stop) < 0)
        return -1;
    if (listener < 0)
        return 0;
    return watch(all, EPOLL_CTL_ADD, listener, EPOLLIN, &all->listener);
}

/* A child of srun may hold a copy of the descriptor, which close() alone would leave watched. */
static void hang_up(const struct connections *all, int *fd)
{
    if (*fd >= 0)
        watch(all, EPOLL_CTL_DEL, *fd, 0, NULL);
    io_hang_up(fd);
}

static void release(struct connections *all, struct connection_list *list, struct connection *peer)
{
    TAILQ_REMOVE(list, peer, link);
    all->stranger_count -= list == &all->strangers;
    hang_up(all, &peer->fd);
    buf_free(&peer->in);
    buf_free(&peer->out);
    free(peer->name);
    free(peer);
}

static void release_all(struct connections *all, struct connection_list *list)
{
    for (struct connection *peer = TAILQ_FIRST(list), *next; peer; peer = next) {
        next = TAILQ_NEXT(peer, link);
        release(all, list, peer);
    }
}

void connections_stop_listening(struct connections *all)
{
    hang_up(all, &all->listener);
}

void connections_close(struct connections *all)
{
    connections_stop_listening(all);
    release_all(all, &all->admitted);
    release_all(all, &all->strangers);
    if (all->stop >= 0)
        close(all->stop);
    if (all->epoll >= 0)
        close(all->epoll);
}

void connections_stop(struct connections *all)
{
    eventfd_write(all->stop, 1);
}

bool connections_admit(struct connections *all, struct connection *peer, const char *name)
{
    peer->name = strdup(name);
    if (!peer->name)
        return false;
    TAILQ_REMOVE(&all->strangers, peer, link);
    all->stranger_count--;
    TAILQ_INSERT_TAIL(&all->admitted, peer, link);
    return true;
}

/* Returns how much is dealt with, which after an error is all. */
static size_t send_some(const struct connection *peer, const struct buf *bytes)
{
    ssize_t sent = send(peer->fd, bytes->data, bytes->len, MSG_NOSIGNAL);

    if (sent >= 0)
        return (size_t)sent;
    if (errno == EAGAIN)
        return 0;
    return bytes->len;
}

void connections_send(struct connections *all, struct connection *peer, const struct buf *bytes)
{
    size_t sent = peer->out.len || bytes->failed ? 0 : send_some(peer, bytes);

    if (sent < bytes->len) {
        buf_add(&peer->out, bytes->data + sent, bytes->len - sent);
        watch(all, EPOLL_CTL_MOD, peer->fd, EPOLLIN | EPOLLOUT, peer);
    }
    if (bytes->failed || peer->out.failed)
        shutdown(peer->fd, SHUT_RDWR);
}

static void flush(struct connections *all, struct connection *peer)
{
    buf_consume(&peer->out, send_some(peer, &peer->out));
    if (!peer->out.len)
        watch(all, EPOLL_CTL_MOD, peer->fd, EPOLLIN, peer);
}

static bool deliver(struct connections *all, struct connection *peer)
{
    struct frame frame;

    for (;;) {
        long size = frame_find(&frame, peer->in.data, peer->in.len,
                               peer->name ? FRAME_BODY_MAX : FRAME_HELLO_MAX);
        if (size <= 0)
            return size == 0;
        if (!all->events->frame(all->owner, peer, &frame))
            return false;
        buf_consume(&peer->in, (size_t)size);
    }
}

static void receive(struct connections *all, struct connection *peer)
{
    int got = io_receive(peer->fd, &peer->in);

    if (got >= 0 && deliver(all, peer))
        return;
    if (peer->name)
        all->events->lost(all->owner, peer);
    release(all, peer->name ? &all->admitted : &all->strangers, peer);
}

static bool evict_stranger(struct connections *all)
{
    struct connection *oldest = TAILQ_FIRST(&all->strangers);

    /* The analyser does not see that TAILQ_REMOVE moves the list's head. */
    if (oldest)
        release(all, &all->strangers, oldest); /* NOLINT(clang-analyzer-unix.Malloc) */
    return oldest;
}

struct connection *connections_add(struct connections *all, int fd)
{
    struct connection *peer = calloc(1, sizeof *peer);

    if (!peer || watch(all, EPOLL_CTL_ADD, fd, EPOLLIN, peer) < 0) {
        free(peer);
        close(fd);
        return NULL;
    }
    peer->fd = fd;
    TAILQ_INSERT_TAIL(&all->strangers, peer, link);
    all->stranger_count++;
    return peer;
}

void connections_let_go(struct connections *all, struct connection *peer)
{
    watch(all, EPOLL_CTL_DEL, peer->fd, 0, NULL);
    close(peer->fd);
    peer->fd = -1;
    release(all, &all->admitted, peer);
}

/* Returns 0 or an errno value. */
static int accept_one(struct connections *all)
{
    int fd = accept4(all->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

    if (fd < 0)
        return errno;
    struct connection *peer = connections_add(all, fd);
    if (!peer)
        return ENOMEM;
    receive(all, peer);
    if (all->stranger_count > STRANGERS_MAX)
        evict_stranger(all);
    return 0;
}

static void accept_all(struct connections *all)
{
    for (int i = 0; i < ACCEPTS_AT_ONCE && all->listener >= 0; i++) {
        int cause = accept_one(all);
        bool starved = cause == EMFILE || cause == ENFILE || cause == ENOMEM || cause == ENOBUFS;
        /* accept() reports a full table even when nobody is waiting. */
        if (cause == EAGAIN || (starved && !io_wait(all->listener, EPOLLIN, 0)))
            return;
        if (starved && !evict_stranger(all)) {
            connections_stop_listening(all);
            all->events->starved(all->owner, cause);
        }
    }
}

bool connections_poll(struct connections *all, int milliseconds)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(all->epoll, events, EVENTS_AT_ONCE, milliseconds);
    bool callers = false;
    bool stopped = false;

    for (int i = 0; i < count; i++) {
        void *tag = events[i].data.ptr;
        callers |= tag == &all->listener;
        stopped |= tag == &all->stop && eventfd_read(all->stop, &(eventfd_t){0}) == 0;
        if (tag == &all->listener || tag == &all->stop)
            continue;
        if (events[i].events & EPOLLOUT)
            flush(all, tag);
        receive(all, tag);
    }
    /* Last, since it evicts peers that `events` may point to. */
    if (callers)
        accept_all(all);
    return !stopped;
}
