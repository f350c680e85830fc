#include "srun/listener.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#include "net/address.h"
#include "net/io.h"
#include "net/ports.h"

/* The kernel keeps a silent connection from us for this many seconds. */
#define DEFER_SECONDS 30

static int listen_within(const uint16_t *range, uint32_t start, struct error *err)
{
    uint32_t count = range ? (uint32_t)range[1] - range[0] + 1 : 1;

    for (uint32_t i = 0; i < count; i++) {
        int fd = ports_listen(range ? range[0] + (start + i) % count : 0);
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

    if (!io_make_token(ticket->token))
        return error_set(err, "srun gets no random token (%s); try again, or use rendezvous=off",
                         strerror(errno));
    /* Neighbouring process ids must not start at neighbouring ports. */
    int fd = listen_within(range, (uint32_t)getpid() * 2654435761U >> 16, err);
    if (fd < 0)
        return -1;
    setsockopt(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, &defer, sizeof defer);
    io_tune(fd); /* accepted connections inherit this */
    ticket->port = address_port_of(fd);
    return fd;
}
