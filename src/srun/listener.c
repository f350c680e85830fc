#include "srun/listener.h"

#include <errno.h>
#include <limits.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "net/address.h"
#include "net/io.h"
#include "net/ports.h"

/* The kernel keeps a silent connection from us for this many seconds. */
#define DEFER_SECONDS 30

static int listen_on(uint32_t port)
{
    int fd = ports_bind(port);

    /* Two sruns may both bind a port; only one of them can listen on it. */
    if (fd < 0 || listen(fd, INT_MAX) == 0)
        return fd;
    close(fd);
    errno = EADDRINUSE;
    return -1;
}

static int listen_within(const uint16_t *range, uint32_t start, struct error *err)
{
    uint32_t count = range ? (uint32_t)range[1] - range[0] + 1 : 1;

    for (uint32_t i = 0; i < count; i++) {
        int fd = listen_on(range ? range[0] + (start + i) % count : 0);
        if (fd >= 0)
            return fd;
        if (!range || errno != EADDRINUSE)
            return error_set(err,
                             "srun cannot open a port (%s); raise 'ulimit -n', or use "
                             "rendezvous=off",
                             strerror(errno));
    }
    return error_set(err,
                     "SrunPortRange=%u-%u has no free port; wait for other sruns to end, ask an "
                     "admin to widen it, or use rendezvous=off",
                     range ? range[0] : 0, range ? range[1] : 0);
}

int listener_open(struct ticket *ticket, const uint16_t *range, struct error *err)
{
    const int defer = DEFER_SECONDS;
    uint32_t random[TOKEN_LEN / 8 + 1];
    union endpoint bound = {0};
    socklen_t size = sizeof bound;

    if (getrandom(random, sizeof random, GRND_NONBLOCK) != (ssize_t)sizeof random)
        return error_set(err, "srun gets no random token (%s); try again, or use rendezvous=off",
                         strerror(errno));
    int fd = listen_within(range, random[TOKEN_LEN / 8] % UINT16_MAX, err);
    if (fd < 0)
        return -1;
    setsockopt(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, &defer, sizeof defer);
    io_tune(fd); /* accepted connections inherit this */
    getsockname(fd, &bound.any, &size);
    ticket->port = ntohs(bound.any.sa_family == AF_INET ? bound.v4.sin_port : bound.v6.sin6_port);
    for (size_t i = 0; i < TOKEN_LEN / 8; i++)
        snprintf(ticket->token + 8 * i, 9, "%08x", random[i]);
    return fd;
}
