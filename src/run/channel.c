#include "run/channel.h"

#include <poll.h>
#include <unistd.h>

#include "net/io.h"
#include "util/clock.h"

/* The parent may be waiting for scontrol, and reads only then. */
#define SEND_MS 90000
#define BODY_MAX (KIB * KIB * KIB)

bool channel_send(const struct channel *channel, struct buf *frames)
{
    bool is_sent = channel->fd >= 0 && !frames->failed &&
                   io_send(channel->fd, frames, clock_now() + SEND_MS) == 0;

    buf_free(frames);
    return is_sent;
}

bool channel_receive(struct channel *channel, struct frame *frame, int64_t deadline)
{
    buf_consume(&channel->in, channel->handled);
    channel->handled = 0;
    while (channel->fd >= 0) {
        long size = frame_find(frame, channel->in.data, channel->in.len, BODY_MAX);
        if (size > 0) {
            channel->handled = (size_t)size;
            return true;
        }
        int news = size < 0 ? -1 : io_receive(channel->fd, &channel->in);
        if (news < 0)
            channel_close(channel);
        else if (news == 0 && !io_wait(channel->fd, POLLIN, deadline))
            break;
    }
    return false;
}

void channel_close(struct channel *channel)
{
    if (channel->fd >= 0)
        close(channel->fd);
    buf_free(&channel->in);
    *channel = (struct channel){.fd = -1};
}
