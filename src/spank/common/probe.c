/*
 * The caller sends the first half of the target's key, and the target answers with the second. For
 * a large probe each then sends a payload. So a failure shows at which size the path stopped.
 *
 * TCP waits a second or more before it resends a lost SYN. A probe does not: it starts further
 * attempts beside the first, and one success is enough. That keeps packet loss from failing it.
 */
#include "common/probe.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "net/address.h"
#include "net/ports.h"

#define HALF (TOKEN_LEN / 2U)
#define PAYLOAD 20000U
#define WHOLE (HALF + PAYLOAD)
#define RETRY_MS 30
#define SOCKETS_MAX (PROBE_CALLERS_MAX + PROBE_TARGETS_MAX * PROBE_ATTEMPTS)

static const char payload[PAYLOAD];

static void reset(struct probe_socket *socket)
{
    const struct linger at_once = {.l_onoff = 1};

    if (socket->fd >= 0) {
        setsockopt(socket->fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
        close(socket->fd);
    }
    *socket = (struct probe_socket){.fd = -1};
}

static void end_attempts(struct probe *probe)
{
    for (uint32_t i = 0; i < probe->started; i++)
        reset(&probe->attempts[i]);
}

void prober_init(struct prober *prober)
{
    *prober = (struct prober){.listeners = {-1, -1}};
    for (size_t i = 0; i < PROBE_CALLERS_MAX; i++)
        prober->callers[i].fd = -1;
}

void prober_close(struct prober *prober)
{
    for (size_t i = 0; i < PROBE_LISTENERS; i++)
        io_hang_up(&prober->listeners[i]);
    for (size_t i = 0; i < PROBE_CALLERS_MAX; i++)
        reset(&prober->callers[i]);
    prober_start(prober, NULL, 0, 0);
}

uint32_t prober_listen(struct prober *prober, uint32_t master_port)
{
    int *listeners = prober->listeners;

    if (io_make_token(prober->key) && (listeners[PROBE_EPHEMERAL] = ports_listen(0)) >= 0 &&
        (!master_port || (listeners[PROBE_MASTER] = ports_listen(master_port)) >= 0))
        return address_port_of(listeners[PROBE_EPHEMERAL]);
    prober_close(prober);
    return 0;
}

void prober_start(struct prober *prober, const struct probe_target *targets, uint32_t count,
                  uint32_t milliseconds)
{
    for (uint32_t i = 0; i < prober->count; i++)
        end_attempts(&prober->probes[i]);
    for (uint32_t i = 0; i < count; i++)
        prober->probes[i] = (struct probe){.target = targets[i]};
    prober->count = count;
    prober->milliseconds = milliseconds;
    prober->watch = stopwatch_start();
}

/* Returns 0 or an errno value. */
static int send_up_to(struct probe_socket *socket, const char *half, uint32_t limit)
{
    while (socket->sent < limit) {
        bool small = socket->sent < HALF;
        size_t len = (small ? HALF : limit) - socket->sent;
        int segment = 0;
        /*
         * One full frame by itself, since an offloaded burst passes some software switches whole.
         */
        if (socket->sent == HALF)
            getsockopt(socket->fd, IPPROTO_TCP, TCP_MAXSEG, &segment, &(socklen_t){sizeof segment});
        if (segment > 0 && (size_t)segment < len)
            len = (size_t)segment;
        const char *bytes = small ? half + socket->sent : payload;
        ssize_t sent = send(socket->fd, bytes, len, MSG_NOSIGNAL | MSG_EOR);
        if (sent < 0)
            return errno == EAGAIN ? 0 : errno;
        socket->sent += (uint32_t)sent;
    }
    return 0;
}

/* Returns 0 or an errno value; EPROTO for a peer that does not know `half`. */
static int receive(struct probe_socket *socket, const char *half)
{
    char bytes[PAYLOAD];
    size_t len = socket->received < HALF ? HALF - socket->received : sizeof bytes;
    ssize_t got = recv(socket->fd, bytes, len, 0);

    if (got < 0)
        return errno == EAGAIN ? 0 : errno;
    if (got == 0 || socket->received >= WHOLE ||
        (socket->received < HALF && memcmp(bytes, half + socket->received, (size_t)got) != 0))
        return EPROTO;
    socket->received += (uint32_t)got;
    return 0;
}

/* How much each end may have sent by now. */
static uint32_t answer_limit(const struct probe_socket *socket)
{
    if (socket->received < HALF)
        return 0;
    if (socket->received < WHOLE)
        return HALF;
    return WHOLE;
}

static uint32_t call_limit(const struct probe *probe, const struct probe_socket *socket)
{
    if (probe->target.large && socket->received >= HALF)
        return WHOLE;
    return HALF;
}

static void answer(const struct prober *prober, struct probe_socket *socket)
{
    if (receive(socket, prober->key) ||
        send_up_to(socket, prober->key + HALF, answer_limit(socket)))
        reset(socket);
}

static void note_failure(struct probe *probe, int cause)
{
    if (probe->outcome == PROBE_SMALL_ONLY || cause == ETIMEDOUT)
        return;
    if (cause == ECONNREFUSED)
        probe->outcome = PROBE_REFUSED;
    else if (cause == EPROTO || cause == ECONNRESET)
        probe->outcome = PROBE_OTHER_HOST;
    else
        probe->outcome = PROBE_UNREACHABLE;
}

static void call(struct probe *probe, struct probe_socket *socket, short events)
{
    const char *key = probe->target.key;
    int cause = receive(socket, key + HALF);

    /*
     * A rejection that arrives while connect() still runs leaves the socket open. recv() does not
     * report it, but poll() does, each time anew.
     */
    if (!cause && events & POLLERR)
        cause = io_take_error(socket->fd);
    if (!cause)
        cause = send_up_to(socket, key, call_limit(probe, socket));
    if (socket->received >= HALF)
        probe->outcome = PROBE_SMALL_ONLY;
    if (socket->received >= (probe->target.large ? WHOLE : HALF)) {
        probe->outcome = PROBE_PASSED;
        end_attempts(probe);
    } else if (cause) {
        note_failure(probe, cause);
        reset(socket);
    }
}

static bool has_attempt(const struct probe *probe)
{
    for (uint32_t i = 0; i < probe->started; i++)
        if (probe->attempts[i].fd >= 0)
            return true;
    return false;
}

static bool may_start(const struct probe *probe)
{
    return probe->outcome != PROBE_PASSED && probe->started < PROBE_ATTEMPTS;
}

static void start_attempt(struct probe *probe, int64_t now)
{
    struct probe_socket *attempt = &probe->attempts[probe->started++];
    union endpoint peer;
    socklen_t size = address_parse(&peer, probe->target.addr, probe->target.port);

    probe->last_start = now;
    *attempt = (struct probe_socket){
        .fd = socket(peer.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
    io_tune(attempt->fd);
    if (connect(attempt->fd, &peer.any, size) < 0 && errno != EINPROGRESS) {
        note_failure(probe, errno);
        reset(attempt);
    }
}

/* Returns whether some probe has attempts left. */
static bool start_due_attempts(struct prober *prober)
{
    int64_t now = stopwatch_read(&prober->watch);
    bool more = false;

    for (uint32_t i = 0; i < prober->count; i++) {
        struct probe *probe = &prober->probes[i];
        int64_t pause = has_attempt(probe) ? prober->milliseconds / (PROBE_ATTEMPTS + 2) : RETRY_MS;
        if (may_start(probe) && (!probe->started || now - probe->last_start >= pause))
            start_attempt(probe, now);
        more |= may_start(probe);
    }
    return more;
}

/*
 * Takes a free slot, or else that of a peer that has not shown the key. A port scan then cannot
 * push a node out.
 */
static struct probe_socket *place_for_caller(struct prober *prober)
{
    struct probe_socket *stranger = NULL;

    for (uint32_t i = 0; i < PROBE_CALLERS_MAX; i++) {
        struct probe_socket *place =
            &prober->callers[(prober->next_caller + i) % PROBE_CALLERS_MAX];
        if (place->fd < 0)
            return place;
        if (!stranger && place->received < HALF)
            stranger = place;
    }
    if (stranger)
        return stranger;
    return &prober->callers[prober->next_caller];
}

static void accept_callers(struct prober *prober, int listener)
{
    for (uint32_t i = 0; i < PROBE_CALLERS_MAX / 2; i++) {
        int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd < 0)
            return;
        struct probe_socket *place = place_for_caller(prober);
        prober->next_caller = (uint32_t)(place - prober->callers + 1) % PROBE_CALLERS_MAX;
        reset(place);
        place->fd = fd;
        io_tune(fd);
        answer(prober, place);
    }
}

struct watched {
    struct pollfd fds[1 + PROBE_LISTENERS + SOCKETS_MAX];
    struct probe_socket *sockets[1 + PROBE_LISTENERS + SOCKETS_MAX];
    struct probe *probes[1 + PROBE_LISTENERS + SOCKETS_MAX]; /* NULL for a caller */
    nfds_t count;
};

static void watch_socket(struct watched *watched, struct probe *probe, struct probe_socket *socket)
{
    uint32_t limit = probe ? call_limit(probe, socket) : answer_limit(socket);

    if (socket->fd < 0)
        return;
    watched->fds[watched->count] =
        (struct pollfd){socket->fd, socket->sent < limit ? POLLIN | POLLOUT : POLLIN, 0};
    watched->sockets[watched->count] = socket;
    watched->probes[watched->count++] = probe;
}

void prober_work(struct prober *prober, int fd, int milliseconds)
{
    struct watched watched = {.fds = {{prober->listeners[PROBE_EPHEMERAL], POLLIN, 0},
                                      {prober->listeners[PROBE_MASTER], POLLIN, 0},
                                      {fd, POLLIN, 0}},
                              .count = PROBE_LISTENERS + 1};

    if (start_due_attempts(prober) && milliseconds > RETRY_MS)
        milliseconds = RETRY_MS;
    for (size_t i = 0; i < PROBE_CALLERS_MAX; i++)
        watch_socket(&watched, NULL, &prober->callers[i]);
    for (struct probe *probe = prober->probes; probe < prober->probes + prober->count; probe++)
        for (uint32_t i = 0; i < probe->started; i++)
            watch_socket(&watched, probe, &probe->attempts[i]);
    if (poll(watched.fds, watched.count, milliseconds) <= 0)
        return;
    for (nfds_t i = PROBE_LISTENERS + 1; i < watched.count; i++) {
        if (!watched.fds[i].revents || watched.sockets[i]->fd < 0)
            continue;
        if (watched.probes[i])
            call(watched.probes[i], watched.sockets[i], watched.fds[i].revents);
        else
            answer(prober, watched.sockets[i]);
    }
    for (size_t i = 0; i < PROBE_LISTENERS; i++)
        if (watched.fds[i].revents)
            accept_callers(prober, prober->listeners[i]);
}

bool prober_is_done(struct prober *prober)
{
    bool busy = false;

    for (uint32_t i = 0; i < prober->count; i++)
        busy |= may_start(&prober->probes[i]) || has_attempt(&prober->probes[i]);
    return !busy || stopwatch_read(&prober->watch) >= prober->milliseconds;
}
