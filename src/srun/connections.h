/* srun's connections: accepts them, cuts their bytes into frames, and never blocks on one. */
#ifndef IDR_SRUN_CONNECTIONS_H
#define IDR_SRUN_CONNECTIONS_H

#include <sys/queue.h>

#include "proto/messages.h"

struct peer {
    TAILQ_ENTRY(peer) link;
    int fd;
    char *name; /* NULL until hub_admit() */
    bool checked_in;
    struct buf in;
    struct buf out;
};

TAILQ_HEAD(peers, peer);

struct hub_events {
    /* Returns false to drop the peer. */
    bool (*frame)(void *owner, struct peer *peer, const struct frame *frame);
    /* An admitted peer is about to be freed. */
    void (*lost)(void *owner, struct peer *peer);
    /* accept() failed for good, and the listener is closed. */
    void (*starved)(void *owner, int cause);
};

struct hub {
    int epoll;
    int listener;
    int stop; /* readable once hub_stop() was called */
    struct peers admitted;
    struct peers strangers; /* oldest first */
    unsigned stranger_count;
    const struct hub_events *events;
    void *owner;
};

/* Takes over `listener`. Returns 0, or -1 and errno; close the hub in both cases. */
int hub_open(struct hub *hub, int listener, const struct hub_events *events, void *owner);
void hub_close(struct hub *hub);

/* Handles what happens within `milliseconds`. Returns false once stopped. */
bool hub_poll(struct hub *hub, int milliseconds);

/* The one call that another thread may make. */
void hub_stop(struct hub *hub);

void hub_stop_listening(struct hub *hub);

/* A stranger may send one small frame and can be evicted; an admitted peer has neither limit. */
bool hub_admit(struct hub *hub, struct peer *peer, const char *name);

/* A failure to send shows later, as a lost peer. */
void hub_send(struct hub *hub, struct peer *peer, const struct buf *bytes);

#endif
