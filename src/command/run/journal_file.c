#include "run/journal_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "record/report_file.h"
#include "util/env.h"
#include "util/log.h"
#include "util/text.h"

#define SUFFIX ".jsonl"
#define SET_ASIDE ".old"
/* A job that is cancelled while it waits in the queue leaves its file, for a later job to find. */
#define KEPT_SECONDS (90L * 24 * 3600)
/* Another run may write its records while it has the lock. */
#define LOCK_MS 10000

/* Several clusters may share one home folder. */
void journal_file_locate(struct journal_file *file, const char *cluster, uint32_t job_id)
{
    const char *state = env_get_or(environ, "XDG_STATE_HOME", "");
    const char *below = "";

    if (*state != '/') {
        state = env_get_or(environ, "HOME", ".");
        below = "/.local/state";
    }
    *file = (struct journal_file){.fd = -1};
    snprintf(file->path, sizeof file->path, "%.3000s%s/idr-torch/restarts/%.200s.%u" SUFFIX, state,
             below, cluster, job_id);
}

/* Older releases named their files CLUSTER.JOB and CLUSTER.JOB.SOMETHING. */
static bool is_of_older_release(const char *name, const char *own_name)
{
    size_t len = strlen(own_name) - strlen(SUFFIX);

    return strncmp(name, own_name, len) == 0 && (!name[len] || name[len] == '.') &&
           strcmp(name, own_name) != 0 && !strstr(name + len, SET_ASIDE);
}

void journal_file_prepare(const struct journal_file *file)
{
    const char *own_name = text_base_name(file->path);
    char folder[PATH_MAX];
    char aside[NAME_MAX + sizeof SET_ASIDE];
    struct stat found;
    bool has_set_aside = false;

    text_copy(folder, (size_t)(own_name - file->path) + 1, file->path);
    for (char *slash = strchr(folder + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(folder, 0700);
        *slash = '/';
    }
    DIR *list = opendir(folder);
    for (const struct dirent *entry; list && (entry = readdir(list));) {
        snprintf(aside, sizeof aside, "%s" SET_ASIDE, entry->d_name);
        if (fstatat(dirfd(list), entry->d_name, &found, 0) < 0 || !S_ISREG(found.st_mode))
            continue;
        if (time(NULL) - found.st_mtime > KEPT_SECONDS)
            unlinkat(dirfd(list), entry->d_name, 0);
        else if (is_of_older_release(entry->d_name, own_name))
            has_set_aside |= renameat(dirfd(list), entry->d_name, dirfd(list), aside) == 0;
    }
    if (list)
        closedir(list);
    if (has_set_aside)
        log_line(LOG_ERROR,
                 "an older release's state of this job is set aside in %.400s, so the job's "
                 "requeues so far count against restarts= and continue=",
                 folder);
}

static void read_news(struct journal_file *file, int fd, struct buf *lines)
{
    struct stat found;
    char bytes[4096];

    if (fstat(fd, &found) < 0 || !S_ISREG(found.st_mode))
        return;
    file->was_replaced = found.st_ino != file->inode || found.st_size < file->offset;
    if (file->was_replaced)
        file->offset = 0;
    file->inode = found.st_ino;
    file->last_sign = found.st_mtime;
    for (ssize_t got; (got = pread(fd, bytes, sizeof bytes, file->offset)) > 0;) {
        buf_add(lines, bytes, (size_t)got);
        file->offset += got;
        file->ends_in_half_line = bytes[got - 1] != '\n';
    }
}

/* NFS shows us what other hosts have written only in a file that we open or lock anew. */
void journal_file_lock(struct journal_file *file, struct buf *lines)
{
    file->fd = open(file->path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0600);
    if (file->fd < 0) {
        file->error = errno;
        return;
    }
    report_file_lock(file->fd, LOCK_MS);
    read_news(file, file->fd, lines);
}

void journal_file_peek(struct journal_file *file, struct buf *lines)
{
    int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    read_news(file, fd, lines);
    if (fd >= 0)
        close(fd);
}

void journal_file_append(struct journal_file *file, const char *line)
{
    if (file->fd < 0)
        return;
    int len = dprintf(file->fd, "%s%s\n", file->ends_in_half_line ? "\n" : "", line);
    if (len > 0 && fdatasync(file->fd) == 0) {
        file->offset += len;
        file->ends_in_half_line = false;
        return;
    }
    /* A journal that lacks this line might count too few requeues. With none, Slurm's count holds.
     */
    file->error = errno;
    journal_file_remove(file);
}

void journal_file_empty(struct journal_file *file)
{
    if (ftruncate(file->fd, 0) < 0)
        journal_file_remove(file);
    file->offset = 0;
    file->ends_in_half_line = false;
}

void journal_file_remove(struct journal_file *file)
{
    unlink(file->path);
    journal_file_unlock(file);
    file->offset = 0;
}

void journal_file_unlock(struct journal_file *file)
{
    if (file->fd < 0)
        return;
    futimens(file->fd, NULL);
    close(file->fd);
    file->fd = -1;
}
