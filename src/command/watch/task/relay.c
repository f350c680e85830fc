#include "watch/task/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "base/proc.h"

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

/* A full disk, fsync() and the speed of writing then stay as they are without watch. */
static void open_file(struct relay *relay, const struct stat *target)
{
    char path[PROC_PATH_SIZE];

    relay->file = open(proc_path(path, getpid(), "fd/%d", relay->target), O_RDONLY | O_CLOEXEC);
    relay->file_id = (target->st_ino * 31 + target->st_dev) << 1 | 1;
    /* What an earlier attempt has left there is not this program's. */
    relay->offset = target->st_size;
}

static void open_one(struct relay *relay, bool take_terminal)
{
    struct termios modes;
    struct stat target;
    int ends[2];

    if (fstat(relay->target, &target) < 0)
        return;
    /* Pages that are never written cost no memory. */
    relay->bytes =
        mmap(NULL, RELAY_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (relay->bytes == MAP_FAILED)
        return;
    if (S_ISREG(target.st_mode)) {
        open_file(relay, &target);
    } else if (tcgetattr(relay->target, &modes) == 0) {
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
    relays[STREAM_OUT] =
        (struct relay){.target = STDOUT_FILENO, .source = -1, .program_end = -1, .file = -1};
    relays[STREAM_ERR] =
        (struct relay){.target = STDERR_FILENO, .source = -1, .program_end = -1, .file = -1};
    open_one(&relays[STREAM_ERR], take_terminal);
    /* One pipe keeps the order of the two streams. */
    if (share_one_file())
        relays[STREAM_OUT].program_end = relays[STREAM_ERR].program_end;
    else
        open_one(&relays[STREAM_OUT], false);
}

void relays_hand_over(struct relay *relays, const struct channel *program)
{
    struct streams streams = {0};
    struct buf frame = {0};
    int ends[STREAMS];
    size_t count = 0;

    for (int i = 0; i < STREAMS; i++) {
        streams.is_replaced[i] = relays[i].program_end >= 0;
        if (streams.is_replaced[i])
            ends[count++] = relays[i].program_end;
    }
    helper_put(&frame, FRAME_STREAMS, &streams, sizeof streams, NULL);
    channel_send_with(program, &frame, ends, count);
    for (int i = 0; i < STREAMS; i++) {
        if (relays[i].source < 0)
            continue;
        close(relays[i].program_end);
        fcntl(relays[i].source, F_SETFL, O_NONBLOCK);
        /* Slurm's pipe is now ours alone. A terminal is also the program's input, so it stays. */
        if (!isatty(relays[i].target))
            relays[i].whole = fcntl(relays[i].target, F_SETFL,
                                    fcntl(relays[i].target, F_GETFL) | O_NONBLOCK) == 0;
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
        /* The program learns of a closed pipe as it would have. */
        if (sent < 0 && errno == EPIPE)
            close_source(relay);
        if (sent <= 0) {
            relay->len = 0;
            return;
        }
        relay->start += (size_t)sent;
        relay->len -= (size_t)sent;
    }
}

size_t relay_work(struct relay *relay)
{
    size_t added = 0;

    if (!relay->len && relay->source >= 0) {
        ssize_t got = read(relay->source, relay->bytes, RELAY_SIZE);
        if (got > 0)
            added = (size_t)got;
        else if (got == 0 || errno != EAGAIN)
            close_source(relay);
        relay->start = 0;
        relay->len = added;
    }
    write_some(relay);
    return added;
}

bool relay_file_has_grown(struct relay *relay, size_t limit, off_t *end)
{
    struct stat file;

    if (!relay->file_id || fstat(relay->target, &file) < 0 || file.st_size == relay->offset)
        return false;
    *end = file.st_size;
    /* Somebody has truncated it. */
    if (*end < relay->offset)
        relay->offset = 0;
    if (*end - relay->offset > (off_t)limit)
        relay->offset = *end - (off_t)limit;
    return true;
}

size_t relay_read_file(struct relay *relay, off_t end)
{
    size_t wanted = end - relay->offset < RELAY_SIZE ? (size_t)(end - relay->offset) : RELAY_SIZE;
    ssize_t got = pread(relay->file, relay->bytes, wanted, relay->offset);

    if (got <= 0) {
        relay->offset = end;
        return 0;
    }
    relay->offset += got;
    return (size_t)got;
}
