#include "link/channel.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "net/io.h"
#include "util/clock.h"
#include "util/limits.h"

/* The parent may be waiting for scontrol, and reads only then. */
#define SEND_MS 90000
#define BODY_MAX (KIB * KIB * KIB)

bool channel_send(const struct channel *channel, struct buf *frames)
{
    return channel_send_with(channel, frames, NULL, 0);
}

bool channel_send_with(const struct channel *channel, struct buf *frames, const int *fds,
                       size_t count)
{
    int64_t deadline = clock_now() + SEND_MS;
    bool is_sent = channel->fd >= 0 && !frames->failed;

    while (is_sent && count) {
        long sent = io_send_descriptors(channel->fd, frames->data, frames->len, fds, count);
        if (sent > 0) {
            buf_consume(frames, (size_t)sent);
            break;
        }
        is_sent = errno == EAGAIN && io_wait(channel->fd, POLLOUT, deadline);
    }
    is_sent = is_sent && io_send(channel->fd, frames, deadline) == 0;
    buf_free(frames);
    return is_sent;
}

/* As io_receive(). One read never takes the descriptors of more than one send. */
static int receive_more(struct channel *channel)
{
    char chunk[16 * KIB];
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(IO_DESCRIPTORS_MAX * sizeof(int))];
    } control;
    struct iovec data = {chunk, sizeof chunk};
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t got = recvmsg(channel->fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

    if (got < 0 && errno == EAGAIN)
        return 0;
    if (got <= 0 || channel->descriptor_count > IO_DESCRIPTORS_MAX)
        return -1;
    if (CMSG_FIRSTHDR(&message)) {
        size_t size = control.header.cmsg_len - CMSG_LEN(0);
        memcpy(channel->descriptors + channel->descriptor_count, control.bytes + CMSG_LEN(0), size);
        channel->descriptor_count += size / sizeof(int);
    }
    buf_add(&channel->in, chunk, (size_t)got);
    if (channel->in.failed)
        return -1;
    return 1;
}

int channel_take_descriptor(struct channel *channel)
{
    int fd = channel->descriptors[0];

    if (!channel->descriptor_count)
        return -1;
    memmove(channel->descriptors, channel->descriptors + 1,
            --channel->descriptor_count * sizeof fd);
    return fd;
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
        int news = size < 0 ? -1 : receive_more(channel);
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
