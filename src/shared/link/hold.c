#include "link/hold.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "link/helper.h"
#include "util/clock.h"

#define PREFIX "idr-torch-hold.%u.%.1s"
/* A caller sends its frame right after it has connected. */
#define FRAME_MS 1000

static socklen_t make_address(struct sockaddr_un *address, const char *name)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "%.*s", (int)strcspn(name, "\n"),
             name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1));
}

int hold_open(uint32_t job_id, enum holder holder)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_un address;
    char token[TOKEN_LEN + 1] = "";
    char name[80];

    io_make_token(token);
    snprintf(name, sizeof name, PREFIX "%s", job_id, (char[]){(char)holder, '\0'}, token);
    if (fd >= 0 && bind(fd, (struct sockaddr *)&address, make_address(&address, name)) == 0 &&
        listen(fd, SOMAXCONN) == 0)
        return fd;
    if (fd >= 0)
        close(fd);
    return -1;
}

static bool belongs_to(int fd, uid_t user)
{
    struct ucred peer;
    socklen_t size = sizeof peer;

    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == user;
}

bool hold_accept(int hold, struct channel *caller, struct frame *frame)
{
    *caller = (struct channel){.fd = accept4(hold, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)};
    if ((belongs_to(caller->fd, 0) || belongs_to(caller->fd, getuid())) &&
        channel_receive(caller, frame, clock_now() + FRAME_MS))
        return true;
    channel_close(caller);
    return false;
}

/* Returns the connection, or -1. */
static int connect_to(const char *name, uid_t user, bool reads_answers)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_un address;

    if (fd < 0)
        return -1;
    /*
     * The other end could otherwise send us a descriptor, and our close() would wait for that one.
     */
    if (!reads_answers)
        shutdown(fd, SHUT_RD);
    if (connect(fd, (struct sockaddr *)&address, make_address(&address, name)) == 0 &&
        belongs_to(fd, user))
        return fd;
    close(fd);
    return -1;
}

size_t hold_connect(int fds[HOLDS_MAX], uint32_t job_id, enum holder holder, uid_t user,
                    bool reads_answers)
{
    /* The kernel's flag for a socket that listens. The connections to it have the same name. */
    static const char listens[] = " 00010000 0001 ";
    FILE *sockets = fopen("/proc/net/unix", "re");
    size_t count = 0;
    char wanted[48];
    char line[256];

    snprintf(wanted, sizeof wanted, " @" PREFIX, job_id, (char[]){(char)holder, '\0'});
    while (sockets && count < HOLDS_MAX && fgets(line, sizeof line, sockets)) {
        const char *name = strstr(line, wanted);
        if (name && strstr(line, listens) &&
            (fds[count] = connect_to(name + strlen(" @"), user, reads_answers)) >= 0)
            count++;
    }
    if (sockets)
        fclose(sockets);
    return count;
}

size_t hold_count(uint32_t job_id, enum holder holder)
{
    int fds[HOLDS_MAX];
    size_t count = hold_connect(fds, job_id, holder, getuid(), false);

    for (size_t i = 0; i < count; i++)
        close(fds[i]);
    return count;
}

bool hold_tell(uint32_t job_id, enum holder holder, struct buf *frames)
{
    int fds[HOLDS_MAX];
    size_t count = hold_connect(fds, job_id, holder, getuid(), false);
    bool is_taken = false;

    for (size_t i = 0; i < count; i++) {
        is_taken |= io_send(fds[i], frames, clock_now() + FRAME_MS) == 0;
        close(fds[i]);
    }
    buf_free(frames);
    return is_taken;
}

void hold_await(uint32_t job_id, uid_t user, int status, int milliseconds)
{
    int64_t deadline = clock_now() + milliseconds;
    int fds[HOLDS_MAX];
    size_t count = hold_connect(fds, job_id, HOLDER_ANY, user, false);
    struct buf frame = {0};

    /* All are told first. Each connection then hangs up when its holder ends. */
    helper_put(&frame, FRAME_SCRIPT_ENDED, &status, sizeof status, NULL);
    for (size_t i = 0; i < count; i++)
        io_send(fds[i], &frame, 0);
    for (size_t i = 0; i < count; i++) {
        io_wait(fds[i], 0, deadline);
        close(fds[i]);
    }
    buf_free(&frame);
}
