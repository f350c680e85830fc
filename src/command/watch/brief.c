#include "watch/brief.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/process.h"
#include "util/clock.h"
#include "util/env.h"

#define PAUSE_MS 60000

void brief_open(struct channel *channel)
{
    static const int streams[] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};

    process_close_others(streams, 3);
    *channel = (struct channel){.fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)};
    close(STDIN_FILENO);
    int fd;
    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
        continue;
    close(fd);
}

void brief_say_ready(const struct channel *channel)
{
    struct buf frame = {0};

    frame_put_text(&frame, FRAME_READY, "");
    channel_send(channel, &frame);
}

bool brief_receive(struct channel *channel, void *brief, size_t size)
{
    static struct buf variables;
    struct frame frame;

    while (!channel_receive(channel, &frame, clock_now() + PAUSE_MS))
        if (channel->fd < 0)
            return false;
    if (!helper_get(brief, size, &frame, FRAME_BRIEF))
        return false;
    buf_add(&variables, frame.body, frame.len);
    environ = env_in_front(NULL, &variables);
    return environ;
}
