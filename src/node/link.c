#include "node/link.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/fsuid.h>
#include <unistd.h>

#include "net/address.h"
#include "net/io.h"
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

static int connect_to(struct client *client, uid_t user)
{
    union endpoint srun;
    socklen_t size = address_parse(&srun, client->srun_addr, client->ticket.port);
    int cause = 0;
    socklen_t cause_size = sizeof cause;

    errno = EDESTADDRREQ;
    client->fd = size ? socket_of(user, srun.any.sa_family) : -1;
    if (client->fd < 0)
        return -1;
    io_tune(client->fd);
    if (connect(client->fd, &srun.any, size) < 0 && errno != EINPROGRESS)
        return -1;
    if (!io_wait(client->fd, POLLOUT, io_now() + CONNECT_MS))
        cause = ETIMEDOUT;
    else
        getsockopt(client->fd, SOL_SOCKET, SO_ERROR, &cause, &cause_size);
    errno = cause;
    return cause ? -1 : 0;
}

/* Frees `frame`. */
static int send_frame(const struct client *client, struct buf *frame)
{
    int cause = io_send(client->fd, frame, io_now() + SEND_MS) < 0 ? errno : 0;

    buf_free(frame);
    errno = cause;
    return cause ? -1 : 0;
}

static int send_text(const struct client *client, enum wire_type type, const char *text)
{
    struct buf frame = {0};

    wire_put_text(&frame, type, text);
    return send_frame(client, &frame);
}

int client_open(struct client *client, const char *srun_addr, const struct ticket *ticket,
                const struct hello *hello, uid_t user, struct error *err)
{
    struct buf frame = {0};

    *client = (struct client){.fd = -1, .ticket = *ticket};
    TEXT_COPY(client->srun_addr, srun_addr);
    if (connect_to(client, user) == 0) {
        wire_put_hello(&frame, hello);
        if (send_frame(client, &frame) == 0)
            return 0;
    }
    error_format(err,
                 "cannot reach srun at %s port %u (%s); open the firewall for SrunPortRange, or "
                 "use rendezvous=off",
                 client->srun_addr, ticket->port, strerror(errno));
    client_close(client);
    return -1;
}

void client_close(struct client *client)
{
    io_hang_up(&client->fd);
    buf_free(&client->in);
}

static enum client_news lost(const struct client *client, struct error *err)
{
    error_format(err, "lost srun at %s port %u during the start-up; run the step again",
                 client->srun_addr, client->ticket.port);
    return CLIENT_LOST;
}

void client_check_in(struct client *client, const struct checkin *checkin)
{
    struct buf frame = {0};

    wire_put_checkin(&frame, checkin);
    if (send_frame(client, &frame) < 0)
        shutdown(client->fd, SHUT_RDWR);
}

enum client_news client_wait(struct client *client, const char *list, int64_t deadline,
                             struct answer *answer, struct error *err)
{
    struct frame frame;

    for (;;) {
        buf_consume(&client->in, client->handled);
        long size = wire_frame(&frame, client->in.data, client->in.len, WIRE_BODY_MAX);
        client->handled = size > 0 ? (size_t)size : 0;
        if (size == 0 && !io_wait(client->fd, POLLIN, deadline))
            return CLIENT_WAITING;
        if (size < 0 || (size == 0 && io_receive(client->fd, &client->in) < 0))
            return lost(client, err);
        if (size == 0)
            continue;
        if (frame.type == WIRE_REFUSAL)
            return CLIENT_REFUSED;
        if (frame.type != WIRE_ASK_LIST)
            return wire_get_answer(answer, &frame) ? CLIENT_ANSWERED : lost(client, err);
        send_text(client, WIRE_LIST, list);
    }
}

bool client_report(struct client *client, const char *text)
{
    struct answer answer;
    struct error unused;

    /* The refusal is the receipt: srun sends it after it has printed. */
    return client->fd >= 0 && send_text(client, WIRE_FAILURE, text) == 0 &&
           client_wait(client, "", io_now() + REPORT_MS, &answer, &unused) == CLIENT_REFUSED;
}

enum client_news client_peek(const struct client *client, struct error *err)
{
    char byte;
    ssize_t got = recv(client->fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT);

    if (got < 0 && errno == EAGAIN)
        return CLIENT_WAITING;
    return got > 0 ? CLIENT_REFUSED : lost(client, err);
}
