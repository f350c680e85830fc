#include "link/hold.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "net/io.h"
#include "util/clock.h"
#include "util/text.h"

/* So many sruns of one script can have a hold at the same time. */
#define SLOTS 64
/* slurmstepd sends its one byte right after it has connected. */
#define BYTE_MS 1000

static socklen_t make_address(struct sockaddr_un *address, uint32_t job_id, int slot)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int len = snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "idr-torch-hold.%u.%d",
                       job_id, slot);

    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)len);
}

static int open_slot(int first, int end)
{
    struct sockaddr_un address;
    uint32_t job_id;

    if (!getenv("SLURMD_NODENAME") || !text_to_u32(getenv("SLURM_JOB_ID"), 1, UINT32_MAX, &job_id))
        return -1;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    for (int slot = first; fd >= 0 && slot < end; slot++)
        if (bind(fd, (struct sockaddr *)&address, make_address(&address, job_id, slot)) == 0 &&
            listen(fd, 1) == 0)
            return fd;
    if (fd >= 0)
        close(fd);
    return -1;
}

int hold_open(void)
{
    return open_slot(1, SLOTS);
}

int hold_open_last(void)
{
    return open_slot(0, 1);
}

static bool belongs_to(int fd, uid_t user)
{
    struct ucred peer;
    socklen_t size = sizeof peer;

    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == user;
}

bool hold_accept(int *hold, uint32_t *signal)
{
    int fd = accept4(*hold, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    uint8_t byte = 0;

    /* Any user of the node can connect to an abstract name. */
    if (fd >= 0 && !belongs_to(fd, 0)) {
        close(fd);
        return false;
    }
    if (fd < 0)
        return false;
    io_wait(fd, POLLIN, clock_now() + BYTE_MS);
    *signal = read(fd, &byte, 1) == 1 ? byte : 0;
    close(*hold);
    *hold = fd;
    return true;
}

/* Returns the connection, or -1. */
static int connect_to(uint32_t job_id, int slot, uid_t user)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_un address;

    if (fd < 0)
        return -1;
    if (connect(fd, (struct sockaddr *)&address, make_address(&address, job_id, slot)) == 0 &&
        belongs_to(fd, user))
        return fd;
    close(fd);
    return -1;
}

void hold_await(uint32_t job_id, uid_t user, uint8_t signal, int milliseconds)
{
    int64_t deadline = clock_now() + milliseconds;
    int fds[SLOTS];

    /* All are told first. Each connection then ends when its holder does. */
    for (int slot = 0; slot < SLOTS; slot++) {
        fds[slot] = connect_to(job_id, slot, user);
        if (fds[slot] >= 0)
            send(fds[slot], &signal, 1, MSG_NOSIGNAL);
    }
    for (int slot = 0; slot < SLOTS; slot++) {
        if (fds[slot] < 0)
            continue;
        io_wait(fds[slot], POLLIN, deadline);
        close(fds[slot]);
    }
}
