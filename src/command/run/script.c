#include "run/script.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/proc.h"

bool script_kill(pid_t script)
{
    if (script == getpid())
        return false;
    kill(script, SIGKILL);
    return true;
}

/* Only the user can open this file of the script's, and it is the same file for all who do. */
int script_lock(pid_t script)
{
    char path[PROC_PATH_SIZE];
    int fd = open(proc_path(path, script, "environ"), O_RDONLY | O_CLOEXEC);

    if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) == 0)
        return fd;
    close(fd);
    errno = EWOULDBLOCK;
    return -1;
}

static bool is_same_file(int fd, const struct stat *other)
{
    struct stat file;

    return fstat(fd, &file) == 0 && file.st_dev == other->st_dev && file.st_ino == other->st_ino;
}

bool script_has_output_apart(pid_t script)
{
    char path[PROC_PATH_SIZE];
    struct stat file;

    return stat(proc_path(path, script, "fd/1"), &file) == 0 && S_ISREG(file.st_mode) &&
           is_same_file(STDOUT_FILENO, &file) && !is_same_file(STDERR_FILENO, &file);
}
