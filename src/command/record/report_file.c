#include "record/report_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

#define LOCK_MS 3000
#define LOCK_POLL_MS 10

/* NFS does not append atomically. A file system with no locks gets the line all the same. */
static bool lock(int fd)
{
    struct flock whole = {.l_type = F_WRLCK};
    int64_t deadline = clock_now() + LOCK_MS;

    while (fcntl(fd, F_SETLK, &whole) < 0) {
        if ((errno != EAGAIN && errno != EACCES) || clock_now() >= deadline)
            return false;
        poll(NULL, 0, LOCK_POLL_MS);
    }
    return true;
}

/* Returns 0 or an errno value. */
static int append(const char *path, const struct buf *line)
{
    const int flags = O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK;
    /* In a sticky folder, Linux may refuse O_CREAT for a file that another user owns. */
    int fd = open(path, flags);

    if (fd < 0 && errno == ENOENT)
        fd = open(path, flags | O_CREAT, 0666);
    if (fd < 0)
        return errno;
    off_t end = lock(fd) ? lseek(fd, 0, SEEK_END) : -1;
    errno = ENOSPC;
    ssize_t written = write(fd, line->data, line->len);
    int cause = written == (ssize_t)line->len ? 0 : errno;
    /* Half a line would spoil the next one too. */
    if (cause && written > 0 && end >= 0 && ftruncate(fd, end) < 0)
        cause = errno;
    if (close(fd) < 0 && !cause)
        cause = errno;
    return cause;
}

void report_files_append(const char *users, const char *sites, const struct buf *line)
{
    const char *paths[] = {users, strcmp(users, sites) != 0 ? sites : ""};

    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (!*paths[i])
            continue;
        int cause = line->failed ? ENOMEM : append(paths[i], line);
        if (cause)
            log_line(
                LOG_NOTICE,
                "this step's line is missing from report=%.300s (%s); check that file and its disk",
                paths[i], strerror(cause));
    }
}
