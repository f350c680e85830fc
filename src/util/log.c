#include "util/log.h"

#include <poll.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#include "net/io.h"
#include "util/error.h"

#define WRITE_MS 5000
#define LINGER_MS 300

void say(const char *line)
{
    char text[ERROR_MAX + 32];
    struct termios terminal;
    /* --pty puts the terminal in raw mode, where a bare LF does not return. */
    bool raw = tcgetattr(STDERR_FILENO, &terminal) == 0 && !(terminal.c_oflag & OPOST);
    int len =
        snprintf(text, sizeof text, MESSAGE_PREFIX "%.*s%s\n", ERROR_MAX, line, raw ? "\r" : "");

    if (io_wait(STDERR_FILENO, POLLOUT, io_now() + WRITE_MS) &&
        write(STDERR_FILENO, text, (size_t)len) < 0)
        return; /* there is nowhere left to complain */
}

/* Under -K an exit makes srun drop the output that it has not read, and nothing tells when it has.
 */
void say_last(const char *line)
{
    say(line);
    poll(NULL, 0, LINGER_MS);
}
