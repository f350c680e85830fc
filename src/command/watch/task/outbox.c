#include "watch/task/outbox.h"

#include "net/io.h"

void outbox_add(struct outbox *outbox, const struct message_kind *kind, const void *message)
{
    if (!outbox->is_closed)
        message_put(&outbox->unsent, kind, message);
}

/* One frame at a time, since slurmstepd may send one of its own between any two. */
void outbox_send(struct outbox *outbox)
{
    struct buf *unsent = &outbox->unsent;
    struct frame frame;

    outbox->is_closed |= unsent->failed;
    while (outbox_is_busy(outbox)) {
        if (!outbox->frame_left)
            outbox->frame_left =
                (size_t)frame_find(&frame, unsent->data, unsent->len, FRAME_BODY_MAX);
        long sent = io_send_whole(outbox->link, unsent->data, outbox->frame_left);
        outbox->is_closed = sent < 0;
        if (sent <= 0)
            return;
        outbox->frame_left -= (size_t)sent;
        buf_consume(unsent, (size_t)sent);
    }
}

bool outbox_is_busy(const struct outbox *outbox)
{
    return outbox->unsent.len && !outbox->is_closed;
}
