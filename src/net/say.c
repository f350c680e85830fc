#include "net/say.h"

#include <poll.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#include "core/error.h"
#include "net/io.h"

#define WRITE_MS 5000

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
