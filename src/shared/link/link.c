#include "link/link.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/fsuid.h>
#include <unistd.h>

#include "net/address.h"
#include "util/clock.h"
#include "util/text.h"

/* Room for three resent SYNs. */
#define CONNECT_MS 10000
#define SEND_MS 10000
#define REPORT_MS 2000

/* Firewalls and identd judge a connection by its socket's owner, which must not be root. */
static int socket_of(uid_t user, int family)
{
    uid_t before = (uid_t)setfsuid(user);
    int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int cause = errno;

    setfsuid(before);
    errno = cause;
    return fd;
}

static int connect_to(struct link *link, uid_t user, int64_t deadline)
{
    union endpoint srun;
    socklen_t size = address_parse(&srun, link->srun_addr, link->port);

    errno = EDESTADDRREQ;
    if (size)
        link->fd = socket_of(user, srun.any.sa_family);
    else
        link->fd = -1;
    if (link->fd < 0)
        return -1;
    io_tune(link->fd);
    if (connect(link->fd, &srun.any, size) < 0 && errno != EINPROGRESS)
        return -1;
    int cause = ETIMEDOUT;
    if (io_wait(link->fd, POLLOUT, deadline))
        cause = io_take_error(link->fd);
    errno = cause;
    if (cause)
        return -1;
    return 0;
}

int link_open(struct link *link, const char *srun_addr, uint32_t port, const struct hello *hello,
              uid_t user, struct error *err)
{
    int64_t deadline = clock_now() + CONNECT_MS;
    struct buf frame = {0};

    *link = (struct link){.fd = -1, .port = port};
    TEXT_COPY(link->srun_addr, srun_addr);
    if (connect_to(link, user, deadline) < 0) {
        error_format(
            err,
            "cannot reach srun at %s port %u (%s); open the firewall for SrunPortRange, or "
            "use rendezvous=off",
            link->srun_addr, port, strerror(errno));
        link_close(link);
        return -1;
    }
    hello_put(&frame, hello);
    link_send(link, &frame);
    /* srun takes tasks that start before their node's HELLO as tasks without the plugin. */
    io_await_delivery(link->fd, deadline);
    return 0;
}

void link_close(struct link *link)
{
    io_hang_up(&link->fd);
    buf_free(&link->in);
    link->handled = 0;
}

void link_send(struct link *link, struct buf *frames)
{
    if (io_send(link->fd, frames, clock_now() + SEND_MS) < 0)
        shutdown(link->fd, SHUT_RDWR);
    buf_free(frames);
}

void link_send_text(struct link *link, enum frame_type type, const char *text)
{
    struct buf frame = {0};

    frame_put_text(&frame, type, text);
    link_send(link, &frame);
}

/* Reads no further than the frame's end, since the next frame may be for the node's watcher. */
static bool receive_part(struct link *link)
{
    struct frame frame = {0};
    char chunk[16 * KIB];

    frame_find(&frame, link->in.data, link->in.len, FRAME_BODY_MAX);
    size_t missing = FRAME_HEADER_SIZE + frame.len - link->in.len;
    ssize_t got =
        recv(link->fd, chunk, missing < sizeof chunk ? missing : sizeof chunk, MSG_DONTWAIT);
    if (got <= 0)
        return got < 0 && errno == EAGAIN;
    buf_add(&link->in, chunk, (size_t)got);
    return !link->in.failed;
}

enum link_news link_receive(struct link *link, struct frame *frame, int64_t deadline)
{
    for (;;) {
        buf_consume(&link->in, link->handled);
        long size = frame_find(frame, link->in.data, link->in.len, FRAME_BODY_MAX);
        if (size > 0)
            link->handled = (size_t)size;
        else
            link->handled = 0;
        if (size != 0)
            return size > 0 ? LINK_FRAME : LINK_LOST;
        if (!io_wait(link->fd, POLLIN, deadline))
            return LINK_QUIET;
        if (!receive_part(link))
            return LINK_LOST;
    }
}

enum link_news link_peek(struct link *link, struct frame *frame)
{
    char bytes[2 * ERROR_MAX];
    ssize_t got = recv(link->fd, bytes, sizeof bytes, MSG_PEEK | MSG_DONTWAIT);

    if (got <= 0)
        return got < 0 && errno == EAGAIN ? LINK_QUIET : LINK_LOST;
    buf_truncate(&link->in, 0);
    buf_add(&link->in, bytes, (size_t)got);
    link->handled = link->in.len;
    long size = frame_find(frame, link->in.data, link->in.len, sizeof bytes - FRAME_HEADER_SIZE);
    if (size < 0)
        return LINK_LOST;
    if (size)
        return LINK_FRAME;
    return LINK_QUIET;
}

bool link_report(struct link *link, const char *text)
{
    int64_t deadline = clock_now() + REPORT_MS;
    struct frame frame;

    if (link->fd < 0)
        return false;
    link_send_text(link, FRAME_FAILURE, text);
    /*
     * srun sends its refusal after it has printed our error, so the refusal tells us that we need
     * not print it.
     */
    while (link_receive(link, &frame, deadline) == LINK_FRAME)
        if (frame.type == FRAME_REFUSAL)
            return true;
    return false;
}
