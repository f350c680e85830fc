#include "watch/channel.h"

#include <sys/socket.h>

#include "util/clock.h"

#define SEND_MS 1000

void channel_open(struct node *node)
{
    /* A death then resets the connection, whereas slurmstepd's shutdown() ends it in order. */
    const struct linger reset = {.l_onoff = 1};

    setsockopt(node->link.fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
}

int channel_fd(const struct node *node)
{
    return node->shared.data->watch.link_broken ? -1 : node->link.fd;
}

void channel_receive(struct node *node)
{
    struct shared_data *data = node->shared.data;
    struct stack_request request;
    struct frame frame;
    enum link_news news;

    shared_lock(&node->shared, true);
    /* Only whole frames are taken, since another supervisor may read the next. */
    while ((news = link_peek(&node->link, &frame)) == LINK_FRAME) {
        data->watch.terminate |= frame.type == FRAME_TERMINATE;
        if (message_get(&request, &stack_request_message, &frame))
            data->watch.request = request;
        recv(node->link.fd, node->link.in.data, FRAME_HEADER_SIZE + frame.len, MSG_DONTWAIT);
    }
    data->watch.link_broken |= news == LINK_LOST;
    shared_lock(&node->shared, false);
}

static void send_frame(struct node *node, struct buf *frame)
{
    shared_lock(&node->shared, true);
    if (channel_fd(node) >= 0 && io_send(node->link.fd, frame, clock_now() + SEND_MS) < 0)
        node->shared.data->watch.link_broken = true;
    shared_lock(&node->shared, false);
    buf_free(frame);
}

void channel_send(struct node *node, const struct message_kind *kind, const void *message)
{
    struct buf frame = {0};

    message_put(&frame, kind, message);
    send_frame(node, &frame);
}

void channel_note_activity(struct node *node, int64_t now)
{
    struct shared_data *data = node->shared.data;
    struct buf frame = {0};

    if (!data->decision.activity_ms || now - data->watch.last_activity < data->decision.activity_ms)
        return;
    data->watch.last_activity = now;
    frame_end(&frame, frame_begin(&frame, FRAME_ACTIVE));
    send_frame(node, &frame);
}
