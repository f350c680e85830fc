#include "net/ports.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "net/address.h"
#include "net/io.h"
#include "util/clock.h"

/* srun can return a moment before the step's slurmstepd lets go of its ports. */
#define HANDOVER_MS 1000
#define HANDOVER_POLL_MS 5

#define PYTORCH_DEBUG_PORT 25999U
#define NCCL_RAS_PORT 28028U

enum outcome { CLAIMED, LOCKED, IN_USE, BROKEN };

static int bind_or_close(int fd, const void *address, size_t size)
{
    if (fd < 0 || bind(fd, address, (socklen_t)size) == 0)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

int ports_bind(uint32_t port)
{
    const int type = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;
    const int yes = 1;
    const int no = 0;
    union endpoint any;
    int fd = socket(AF_INET6, type, 0);
    socklen_t size = address_parse(&any, fd >= 0 ? "::" : "0.0.0.0", port);

    if (fd >= 0)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
    else
        fd = socket(AF_INET, type, 0);
    /*
     * With SO_REUSEADDR, bind() accepts a port in TIME_WAIT, and still fails where something
     * listens.
     */
    if (fd >= 0)
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    return bind_or_close(fd, &any, size);
}

int ports_listen(uint32_t port)
{
    int fd = ports_bind(port);

    /* Two programs may both bind a port; only one of them can listen on it. */
    if (fd < 0 || listen(fd, INT_MAX) == 0)
        return fd;
    close(fd);
    errno = EADDRINUSE;
    return -1;
}

bool ports_are_spoken_for(uint32_t first, uint32_t count)
{
    return PYTORCH_DEBUG_PORT - first < count || NCCL_RAS_PORT - first < count;
}

/* SO_REUSEADDR lets two steps bind one port. An abstract name has one owner and leaves no file. */
static int lock(uint32_t port)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    int len = snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "idr-torch/port/%u", port);

    return bind_or_close(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), &name,
                         offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)len);
}

void ports_release(struct ports *ports)
{
    /*
     * The sockets are closed before the locks, so that the next step to get a lock finds its port
     * free.
     */
    while (ports->count) {
        ports->count--;
        close(ports->sockets[ports->count]);
        close(ports->locks[ports->count]);
    }
}

static enum outcome try_block(struct ports *ports, uint32_t first, uint32_t count)
{
    for (ports->first = first; ports->count < count; ports->count++) {
        int locked = lock(first + ports->count);
        int bound = locked < 0 ? -1 : ports_bind(first + ports->count);
        if (bound < 0) {
            int cause = errno;
            if (locked >= 0)
                close(locked);
            ports_release(ports);
            errno = cause;
            if (cause != EADDRINUSE)
                return BROKEN;
            if (locked < 0)
                return LOCKED;
            return IN_USE;
        }
        ports->locks[ports->count] = locked;
        ports->sockets[ports->count] = bound;
    }
    return CLAIMED;
}

struct search {
    uint32_t low;
    uint32_t high;
    uint32_t start;
    uint32_t count;
};

static enum outcome try_range(struct ports *ports, const struct search *search)
{
    enum { ALIGNED, UNALIGNED, SPOKEN_FOR };
    uint32_t places = search->high - search->low + 2 - search->count;
    enum outcome result = IN_USE;

    /* Aligned blocks first, since they waste no port; then the gaps between listeners. */
    for (int pass = ALIGNED; pass <= SPOKEN_FOR; pass++) {
        for (uint32_t i = 0; i < places; i++) {
            uint32_t offset = (search->start - search->low + i) % places;
            int kind = offset % search->count ? UNALIGNED : ALIGNED;
            if (pass !=
                (ports_are_spoken_for(search->low + offset, search->count) ? SPOKEN_FOR : kind))
                continue;
            enum outcome outcome = try_block(ports, search->low + offset, search->count);
            if (outcome == CLAIMED || outcome == BROKEN)
                return outcome;
            if (outcome == LOCKED)
                result = LOCKED;
        }
    }
    return result;
}

/* Returns 0, 1 if the ports are taken, or -1. */
static int claim(struct ports *ports, const struct search *search, struct error *err)
{
    int64_t deadline = clock_now() + HANDOVER_MS;
    enum outcome outcome;

    while ((outcome = try_range(ports, search)) == LOCKED && clock_now() < deadline)
        poll(NULL, 0, HANDOVER_POLL_MS);
    if (outcome == BROKEN)
        return error_set(err, "cannot bind port %u (%s); check the node's limits, or use ports=",
                         ports->first, strerror(errno));
    return outcome != CLAIMED;
}

int ports_claim(struct ports *ports, const struct settings *settings, uint32_t start,
                struct error *err)
{
    const struct search one = {settings->port, settings->port, settings->port, 1};
    const struct search block = {settings->port_low, settings->port_high, start, PORT_BLOCK};
    int rc = claim(ports, settings->port ? &one : &block, err);

    if (rc <= 0)
        return rc;
    if (settings->port)
        return error_set(err, "'port=%u' is in use; choose another, or drop port=", settings->port);
    return error_set(err,
                     "'ports=%u-%u' has no %u free ports in a row; widen it, or end what uses them",
                     block.low, block.high, PORT_BLOCK);
}

int ports_claim_guess(struct ports *ports, const struct settings *settings, uint32_t port,
                      struct error *err)
{
    const struct search block = {port, port + PORT_BLOCK - 1, port, PORT_BLOCK};

    if (settings->port)
        return ports_claim(ports, settings, port, err);
    int rc = claim(ports, &block, err);
    if (rc <= 0)
        return rc;
    return error_set(err,
                     "rendezvous=off guessed ports %u-%u, and one is in use; run the step again, "
                     "or choose with port=",
                     block.low, block.high);
}

int ports_hand_over(struct ports *ports, int holder, struct error *err)
{
    int fds[2 * PORT_BLOCK];

    memcpy(fds, ports->sockets, ports->count * sizeof *fds);
    memcpy(fds + ports->count, ports->locks, ports->count * sizeof *fds);
    int cause = io_send_descriptors(holder, "", 1, fds, 2UL * ports->count) < 0 ? errno : 0;
    ports_release(ports);
    if (cause)
        return error_set(err, "cannot hold port %u (%s); check the node's limits", ports->first,
                         strerror(cause));
    return 0;
}

void ports_keep_across_exec(const struct ports *ports)
{
    for (uint32_t i = 0; i < ports->count; i++) {
        fcntl(ports->locks[i], F_SETFD, 0);
        fcntl(ports->sockets[i], F_SETFD, 0);
    }
}
