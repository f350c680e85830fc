#include "run/job_output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "run/slurm.h"
#include "util/log.h"
#include "util/text.h"

static bool find_file(char *path, struct stat *file, int fd)
{
    const char *script = getenv("SLURM_TASK_PID");
    char link[64];

    snprintf(link, sizeof link, "/proc/%.16s/fd/%d", text_or_empty(script), fd);
    return script && realpath(link, path) && stat(path, file) == 0 && S_ISREG(file->st_mode);
}

static bool is_same_file(int fd, const struct stat *other)
{
    struct stat file;

    return fstat(fd, &file) == 0 && file.st_dev == other->st_dev && file.st_ino == other->st_ino;
}

bool job_output_is_apart(void)
{
    char path[PATH_MAX];
    struct stat file;

    return find_file(path, &file, STDOUT_FILENO) && is_same_file(STDOUT_FILENO, &file) &&
           !is_same_file(STDERR_FILENO, &file);
}

/* They are found once, since the script may have gone by the time that they are needed. */
static struct copy {
    char path[PATH_MAX];
    int from;
    int to;
} copies[2];

void job_output_find(void)
{
    struct stat file;

    for (int i = 0; i < 2; i++)
        if (!find_file(copies[i].path, &file, STDOUT_FILENO + i) ||
            (i && strcmp(copies[0].path, copies[1].path) == 0))
            copies[i].path[0] = '\0';
}

static void begin_copy(struct copy *copy, size_t number)
{
    char name[PATH_MAX + 32];
    struct stat file = {0};

    copy->from = open(copy->path, O_RDONLY | O_CLOEXEC);
    fstat(copy->from, &file);
    /* Another srun of the job may have kept a copy under our number. */
    do {
        snprintf(name, sizeof name, "%s.attempt-%zu", copy->path, number++);
        copy->to = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file.st_mode & 0666);
    } while (copy->to < 0 && errno == EEXIST);
    if (copy->from < 0 || copy->to < 0)
        log_line(LOG_ERROR,
                 "the job's output cannot be kept in %.400s (%s); use sbatch --open-mode=append",
                 name, strerror(errno));
    else
        log_line(LOG_NOTICE,
                 "the job's output so far is kept in %.400s; sbatch --open-mode=append keeps it in "
                 "one file",
                 name);
}

void job_output_keep(size_t number)
{
    static bool has_begun;
    static bool is_needed;

    if (!has_begun)
        is_needed = (copies[0].path[0] || copies[1].path[0]) && !slurm_appends();
    for (struct copy *copy = copies; is_needed && copy < copies + COUNT_OF(copies); copy++)
        if (copy->path[0] && !has_begun)
            begin_copy(copy, number);
    for (struct copy *copy = copies; is_needed && copy < copies + COUNT_OF(copies); copy++)
        while (copy->path[0] && sendfile(copy->to, copy->from, NULL, INT_MAX) > 0)
            continue;
    has_begun = true;
}
