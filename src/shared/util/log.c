#include "util/log.h"

#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

#include "util/text.h"

#define LINE_SIZE 2048
#define WRITE_MS 5000
#define LINGER_MS 300

/* After "2>&-" the number belongs to whatever the program opened next. */
static bool stderr_is_real(void)
{
    int listens = 0;
    socklen_t size = sizeof listens;

    getsockopt(STDERR_FILENO, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size);
    return fcntl(STDERR_FILENO, F_GETFD) == 0 && !listens &&
           (fcntl(STDERR_FILENO, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

static void to_stderr(const char *line)
{
    char text[LINE_SIZE + 32];
    struct termios terminal;
    struct pollfd room = {.fd = STDERR_FILENO, .events = POLLOUT};
    /* --pty puts the terminal in raw mode, where a bare LF does not return. */
    bool raw = tcgetattr(STDERR_FILENO, &terminal) == 0 && !(terminal.c_oflag & OPOST);
    int len = snprintf(text, sizeof text, MESSAGE_PREFIX "%s%s\n", line, raw ? "\r" : "");

    if (stderr_is_real() && poll(&room, 1, WRITE_MS) > 0 &&
        write(STDERR_FILENO, text, (size_t)len) < 0)
        return; /* there is nowhere left to complain */
}

static log_outlet *outlets[] = {to_stderr, NULL};
static bool muted[LOG_RECORD + 1] = {[LOG_VERBOSE] = true};

void log_set_outlets(log_outlet *user, log_outlet *record)
{
    if (user)
        outlets[0] = user;
    if (record)
        outlets[1] = record;
}

void log_set_levels(bool quiet, bool verbose)
{
    muted[LOG_NOTICE] = quiet;
    muted[LOG_VERBOSE] = !verbose;
}

bool log_is_on(enum log_level level)
{
    return !muted[level];
}

void log_line(enum log_level level, const char *format, ...)
{
    log_outlet *outlet = outlets[level == LOG_RECORD];
    char line[LINE_SIZE];
    va_list args;

    if (muted[level] || !outlet)
        return;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    text_sanitize(line);
    outlet(line);
}

void log_lines(enum log_level level, struct buf *text)
{
    for (char *rest = text->data; rest && *rest;)
        log_line(level, "%s", strsep(&rest, "\n"));
    buf_free(text);
}

/*
 * Under -K an exit makes srun drop the output that it has not read, and nothing says when it has.
 */
void log_linger(void)
{
    poll(NULL, 0, LINGER_MS);
}
