#include "record/report_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/log.h"

#define LOCK_MS 3000
#define LOCK_POLL_MS 10

bool report_file_lock(int fd, int milliseconds)
{
    struct flock whole = {.l_type = F_WRLCK};
    int64_t deadline = clock_now() + milliseconds;

    while (fcntl(fd, F_SETLK, &whole) < 0) {
        if ((errno != EAGAIN && errno != EACCES) || clock_now() >= deadline)
            return false;
        poll(NULL, 0, LOCK_POLL_MS);
    }
    return true;
}

/* Returns 0 or an errno value. */
static int append(const char *path, const char *line)
{
    const int flags = O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK;
    /* In a sticky folder, Linux may refuse O_CREAT for a file that another user owns. */
    int fd = open(path, flags);

    if (fd < 0 && errno == ENOENT)
        fd = open(path, flags | O_CREAT, 0666);
    if (fd < 0)
        return errno;
    /* NFS does not append atomically. */
    off_t end = report_file_lock(fd, LOCK_MS) ? lseek(fd, 0, SEEK_END) : -1;
    errno = ENOSPC;
    ssize_t written = write(fd, line, strlen(line));
    int cause = written == (ssize_t)strlen(line) ? 0 : errno;
    /* Half a line would spoil the next one too. */
    if (cause && written > 0 && end >= 0 && ftruncate(fd, end) < 0)
        cause = errno;
    if (close(fd) < 0 && !cause)
        cause = errno;
    return cause;
}

bool report_file_append(const char *path, const char *line, bool is_last_try)
{
    int cause = append(path, line);

    if (cause && is_last_try)
        log_line(
            LOG_NOTICE,
            "this step's line is missing from report=%.300s (%s); check that file and its disk",
            path, strerror(cause));
    return !cause || is_last_try;
}
