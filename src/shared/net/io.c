#include "net/io.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "util/clock.h"

#define ACK_POLL_US 200

bool io_wait(int fd, short events, int64_t deadline)
{
    struct pollfd watch = {.fd = fd, .events = events};

    for (;;) {
        int64_t left = deadline - clock_now();
        int ready = poll(&watch, 1, left > 0 ? (int)left : 0);
        if (ready >= 0 || errno != EINTR)
            return ready > 0;
    }
}

int io_take_error(int fd)
{
    int cause = 0;

    getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    return cause;
}

int io_send(int fd, const struct buf *bytes, int64_t deadline)
{
    errno = ENOMEM;
    if (bytes->failed)
        return -1;
    for (size_t at = 0; at < bytes->len;) {
        ssize_t sent = send(fd, bytes->data + at, bytes->len - at, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent >= 0)
            at += (size_t)sent;
        else if (errno != EAGAIN)
            return -1;
        else if (!io_wait(fd, POLLOUT, deadline)) {
            errno = ETIMEDOUT;
            return -1;
        }
    }
    return 0;
}

long io_send_whole(int fd, const char *bytes, size_t len)
{
    /* TCP reports room once a third of its buffer is free. */
    if (!io_wait(fd, POLLOUT, 0))
        return 0;
    ssize_t sent = send(fd, bytes, len, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno == EAGAIN)
        return 0;
    return sent;
}

int io_receive(int fd, struct buf *bytes)
{
    char chunk[16384];
    ssize_t got = recv(fd, chunk, sizeof chunk, MSG_DONTWAIT);

    if (got == 0)
        errno = 0;
    if (got <= 0)
        return got < 0 && errno == EAGAIN ? 0 : -1;
    buf_add(bytes, chunk, (size_t)got);
    if (bytes->failed)
        return -1;
    return 1;
}

void io_tune(int fd)
{
    static const int options[][3] = {
        {IPPROTO_TCP, TCP_NODELAY, 1},   {SOL_SOCKET, SO_KEEPALIVE, 1},
        {IPPROTO_TCP, TCP_KEEPIDLE, 60}, {IPPROTO_TCP, TCP_KEEPINTVL, 10},
        {IPPROTO_TCP, TCP_KEEPCNT, 6},
    };

    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        setsockopt(fd, options[i][0], options[i][1], &options[i][2], sizeof(int));
}

void io_keep_probing(int fd)
{
    /* Linux 6.15 has this option, which keeps a healed link from waiting minutes for a resend. */
    enum { RTO_MAX_MS = 44 };
    static const int options[][2] = {{TCP_KEEPIDLE, IO_PROBE_MS / 1000},
                                     {TCP_KEEPINTVL, IO_PROBE_MS / 1000},
                                     {TCP_USER_TIMEOUT, INT32_MAX},
                                     {RTO_MAX_MS, IO_PROBE_MS}};

    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        setsockopt(fd, IPPROTO_TCP, options[i][0], &options[i][1], sizeof(int));
}

uint32_t io_silence(int fd)
{
    struct tcp_info info = {0};

    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    if (info.tcpi_last_ack_recv < info.tcpi_last_data_recv)
        return info.tcpi_last_ack_recv;
    return info.tcpi_last_data_recv;
}

void io_hang_up(int *fd)
{
    if (*fd < 0)
        return;
    shutdown(*fd, SHUT_RDWR);
    close(*fd);
    *fd = -1;
}

void io_await_delivery(int fd, int64_t deadline)
{
    struct pollfd broken = {.fd = fd};
    struct timespec pause = {.tv_nsec = ACK_POLL_US * 1000L};
    int unsent;

    /*
     * poll() does not report that the peer has acknowledged our bytes, so we ask the kernel in a
     * loop.
     */
    while (ioctl(fd, SIOCOUTQ, &unsent) == 0 && unsent > 0 && clock_now() < deadline &&
           ppoll(&broken, 1, &pause, NULL) <= 0)
        pause.tv_nsec += pause.tv_nsec < 50000000L ? pause.tv_nsec : 0;
}

bool io_make_token(char token[TOKEN_LEN + 1])
{
    uint32_t random[TOKEN_LEN / 8];

    if (getrandom(random, sizeof random, GRND_NONBLOCK) != (ssize_t)sizeof random)
        return false;
    for (size_t i = 0; i < TOKEN_LEN / 8; i++)
        snprintf(token + 8 * i, 9, "%08x", random[i]);
    return true;
}

long io_send_descriptors(int socket, const char *bytes, size_t len, const int *fds, size_t count)
{
    size_t size = count * sizeof *fds;
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(IO_DESCRIPTORS_MAX * sizeof *fds)];
    } control = {
        .header = {.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    struct iovec data = {(char *)bytes, len};
    const struct msghdr message = {.msg_iov = &data,
                                   .msg_iovlen = 1,
                                   .msg_control = &control,
                                   .msg_controllen = CMSG_SPACE(size)};
    struct rlimit limit;

    memcpy(control.bytes + CMSG_LEN(0), fds, size);
    /*
     * Linux counts descriptors that wait in a socket against the user's limit on open files, over
     * all their steps.
     */
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    ssize_t sent = sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    int cause = errno;
    setrlimit(RLIMIT_NOFILE, &limit);
    errno = cause;
    return sent;
}
