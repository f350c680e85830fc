/*
 * A child that stays, and does for us what may hang, such as work on a file that it keeps open. It
 * takes its requests in order, and dies with us.
 */
#ifndef IDR_BASE_WORKER_H
#define IDR_BASE_WORKER_H

#include "base/subprocess.h"
#include "link/channel.h"

/* Start from {0}. */
struct worker {
    bool lives;
    struct subprocess process;
    struct channel channel;
};

/* Runs in the child, on its copy of `state`. It appends a frame if the request has an answer. */
typedef void worker_server(void *state, const struct frame *request, struct buf *answer);

/* Returns false and errno if there can be no child. */
bool worker_start(struct worker *worker, worker_server *serve, void *state);

/* Frees `request`. A worker that is stuck, and has no room left for it, is stopped. */
void worker_send(struct worker *worker, struct buf *request);

/* Returns false if no answer comes in that time. A later call may still get it. */
bool worker_receive(struct worker *worker, struct frame *answer, int milliseconds);

/* Gives it that long for the requests that it still has. */
void worker_stop(struct worker *worker, int milliseconds);

#endif
