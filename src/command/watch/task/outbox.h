/* The frames that the watcher has yet to send to srun. It never waits for room. */
#ifndef IDR_WATCH_TASK_OUTBOX_H
#define IDR_WATCH_TASK_OUTBOX_H

#include "proto/fields.h"

/* Start with `link`, and zeros. */
struct outbox {
    int link;
    bool is_closed;
    struct buf unsent;
    size_t frame_left; /* of the first frame in `unsent` */
};

void outbox_add(struct outbox *outbox, const struct message_kind *kind, const void *message);
void outbox_send(struct outbox *outbox);

/* Whether frames are waiting that can still be sent. */
bool outbox_is_busy(const struct outbox *outbox);

#endif
