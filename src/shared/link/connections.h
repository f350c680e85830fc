/* The links to a step's nodes: accepts them, cuts their bytes into frames, and never blocks. */
#ifndef IDR_LINK_CONNECTIONS_H
#define IDR_LINK_CONNECTIONS_H

#include <stdint.h>
#include <sys/queue.h>

#include "proto/frame.h"

struct connection {
    TAILQ_ENTRY(connection) link;
    char *name; /* NULL until connections_admit() */
    int fd;
    uint32_t member; /* its place in the roster, once it has checked in */
    bool checked_in;
    struct buf in;
    struct buf out;
};

TAILQ_HEAD(connection_list, connection);

struct connection_events {
    /* Returns false to drop the peer. */
    bool (*frame)(void *owner, struct connection *peer, const struct frame *frame);
    /* An admitted peer is about to be freed. */
    void (*lost)(void *owner, struct connection *peer);
    /* accept() failed for good, and the listener is closed. */
    void (*starved)(void *owner, int cause);
};

struct connections {
    int epoll;
    int listener;
    int stop; /* readable once connections_stop() was called */
    struct connection_list admitted;
    struct connection_list strangers; /* oldest first */
    unsigned stranger_count;
    const struct connection_events *events;
    void *owner;
};

/* Takes over `listener`, which may be -1. Returns 0, or -1 and errno; close it in both cases. */
int connections_open(struct connections *all, int listener, const struct connection_events *events,
                     void *owner);
void connections_close(struct connections *all);

/* Handles what happens within `milliseconds`. Returns false once for each stop. */
bool connections_poll(struct connections *all, int milliseconds);

/* The one call that another thread may make. */
void connections_stop(struct connections *all);

void connections_stop_listening(struct connections *all);

/* A stranger may send one small frame and can be evicted; an admitted peer has neither limit. */
bool connections_admit(struct connections *all, struct connection *peer, const char *name);

/* A failure to send shows later, as a lost peer. */
void connections_send(struct connections *all, struct connection *peer, const struct buf *bytes);

/* Takes over a socket that is connected already, as a stranger. Returns NULL on failure. */
struct connection *connections_add(struct connections *all, int fd);

/* Frees an admitted peer and leaves its connection open, for another process that has a copy. */
void connections_let_go(struct connections *all, struct connection *peer);

#endif
