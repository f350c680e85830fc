#include "record/report_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/state_folder.h"
#include "util/clock.h"
#include "util/text.h"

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

static bool is_trusted(const struct stat *file)
{
    return file->st_uid == getuid() || file->st_uid == 0;
}

/*
 * Another user may have been first in the site's folder, with a link or with a file of their own.
 */
static int check_owners(const char *path, struct error *err)
{
    char part[PATH_MAX];
    struct stat found;

    TEXT_COPY(part, path);
    for (char *slash = part + strlen(part); slash; slash = strrchr(part, '/')) {
        bool is_last = !*slash;
        *slash = '\0';
        if (lstat(part, &found) == 0 && (is_last || S_ISLNK(found.st_mode)) && !is_trusted(&found))
            return error_set(err, "%.300s belongs to another user", part);
    }
    return 0;
}

/* A file that an admin has made for all users keeps its mode. */
static int make_private(int fd, struct error *err)
{
    struct stat file;

    if (fstat(fd, &file) < 0 || !is_trusted(&file) || (S_ISREG(file.st_mode) && file.st_nlink > 1))
        return error_set(err, "it is another user's file, or has a second name");
    if (S_ISREG(file.st_mode) && file.st_uid != 0 && file.st_mode & 0077)
        fchmod(fd, 0600);
    return 0;
}

static int open_report(enum report_kind kind, const char *path, struct error *err)
{
    int flags = O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK;

    if (kind == REPORT_OF_SITE && check_owners(path, err) < 0)
        return -1;
    /* In a sticky folder, Linux may refuse O_CREAT for a file that another user owns. */
    int fd = open(path, flags);
    if (fd < 0 && errno == ENOENT) {
        int cause = kind == REPORT_KEPT ? state_folder_prepare(path) : 0;
        if (cause)
            return error_set(err, "%s", strerror(cause));
        fd = open(path, flags | O_CREAT | (kind == REPORT_OF_SITE ? O_NOFOLLOW : 0),
                  kind == REPORT_OF_USER ? 0666 : 0600);
    }
    if (fd < 0)
        return error_set(err, "%s", strerror(errno));
    if (kind == REPORT_OF_SITE && (check_owners(path, err) < 0 || make_private(fd, err) < 0)) {
        close(fd);
        return -1;
    }
    return fd;
}

int report_file_append(enum report_kind kind, const char *path, const char *line, struct error *err)
{
    int fd = open_report(kind, path, err);

    if (fd < 0)
        return -1;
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
    if (cause)
        return error_set(err, "%s", strerror(cause));
    return 0;
}
