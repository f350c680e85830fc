#include "watch/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

void relay_copy_window_size(const struct relay *relay)
{
    struct winsize size;

    if (relay->source >= 0 && ioctl(relay->target, TIOCGWINSZ, &size) == 0)
        ioctl(relay->source, TIOCSWINSZ, &size);
}

static void open_terminal(struct relay *relay, struct termios *modes)
{
    char name[64];

    relay->source = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (relay->source >= 0 && unlockpt(relay->source) == 0 &&
        ptsname_r(relay->source, name, sizeof name) == 0)
        relay->program_end = open(name, O_RDWR | O_NOCTTY | O_CLOEXEC);
    /* The real terminal does this, and must not find it done. */
    modes->c_oflag &= ~(tcflag_t)OPOST;
    tcsetattr(relay->program_end, TCSANOW, modes);
    relay_copy_window_size(relay);
}

static void close_source(struct relay *relay)
{
    if (relay->source >= 0)
        close(relay->source);
    relay->source = -1;
}

static void open_one(struct relay *relay, bool take_terminal)
{
    struct termios modes;
    struct stat target;
    int ends[2];

    if (fstat(relay->target, &target) < 0)
        return;
    relay->whole = S_ISREG(target.st_mode);
    /* Pages that are never written cost no memory. */
    relay->bytes =
        mmap(NULL, RELAY_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (relay->bytes == MAP_FAILED)
        return;
    if (tcgetattr(relay->target, &modes) == 0) {
        /* A shell does its job control through the terminal on these descriptors. */
        if (take_terminal || tcgetpgrp(relay->target) < 0)
            open_terminal(relay, &modes);
    } else if (pipe2(ends, O_CLOEXEC) == 0) {
        relay->source = ends[0];
        relay->program_end = ends[1];
    }
    if (relay->program_end < 0)
        close_source(relay);
}

static bool share_one_file(void)
{
    struct stat out;
    struct stat err;

    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
           !S_ISCHR(out.st_mode) && out.st_dev == err.st_dev && out.st_ino == err.st_ino;
}

void relays_open(struct relay *relays, bool take_terminal)
{
    relays[RELAY_OUT] = (struct relay){.target = STDOUT_FILENO, .source = -1, .program_end = -1};
    relays[RELAY_ERR] = (struct relay){.target = STDERR_FILENO, .source = -1, .program_end = -1};
    open_one(&relays[RELAY_ERR], take_terminal);
    /* One pipe keeps the order of the two streams. */
    if (share_one_file())
        relays[RELAY_OUT].program_end = relays[RELAY_ERR].program_end;
    else
        open_one(&relays[RELAY_OUT], false);
}

void relays_attach(const struct relay *relays)
{
    for (int i = 0; i < RELAYS; i++)
        if (relays[i].program_end >= 0)
            dup2(relays[i].program_end, relays[i].target);
}

void relays_detach(struct relay *relays)
{
    for (int i = 0; i < RELAYS; i++) {
        if (relays[i].source < 0)
            continue;
        close(relays[i].program_end);
        fcntl(relays[i].source, F_SETFL, O_NONBLOCK);
    }
}

struct pollfd relay_poll(const struct relay *relay)
{
    return relay->len ? (struct pollfd){relay->target, POLLOUT, 0}
                      : (struct pollfd){relay->source, POLLIN, 0};
}

/* Writes what the target takes at once, so that a slow reader never keeps us from a signal. */
static void write_some(struct relay *relay)
{
    struct pollfd room = {relay->target, POLLOUT, 0};

    while (relay->len && poll(&room, 1, 0) > 0) {
        ssize_t sent = write(relay->target, relay->bytes + relay->start,
                             relay->whole || relay->len < PIPE_BUF ? relay->len : PIPE_BUF);
        if (sent < 0 && errno == EAGAIN)
            return;
        /* The program learns of a closed pipe as it would have. A full disk must not kill it. */
        if (sent < 0 && errno == EPIPE)
            close_source(relay);
        relay->start += sent > 0 ? (size_t)sent : 0;
        relay->len = sent > 0 ? relay->len - (size_t)sent : 0;
    }
}

size_t relay_work(struct relay *relay)
{
    ssize_t got = 0;

    if (!relay->len && relay->source >= 0) {
        got = read(relay->source, relay->bytes, RELAY_SIZE);
        if (got == 0 || (got < 0 && errno != EAGAIN))
            close_source(relay);
        relay->start = 0;
        relay->len = got > 0 ? (size_t)got : 0;
    }
    write_some(relay);
    return got > 0 ? (size_t)got : 0;
}
