#include "run/journal_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "record/report_file.h"
#include "record/state_folder.h"
#include "util/text.h"

#define LOCK_MS 10000

/* Several clusters may share one home folder. */
void journal_file_locate(struct journal_file *file, const char *cluster, uint32_t job_id)
{
    char name[256];

    *file = (struct journal_file){.fd = -1};
    snprintf(name, sizeof name, "restarts/%.200s.%u.jsonl", cluster, job_id);
    state_folder_locate(file->path, name);
}

static bool is_shared(int fd)
{
    /* The magic numbers of NFS, Lustre, GPFS, BeeGFS and CephFS. */
    static const uint32_t kinds[] = {0x6969, 0x0bd00bd0, 0x47504653, 0x19830326, 0x00c36400};
    struct statfs system = {0};

    fstatfs(fd, &system);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if ((uint32_t)system.f_type == kinds[i])
            return true;
    return false;
}

/*
 * Returns 0 or an errno value. A job that is cancelled while it waits in the queue leaves its file,
 * so each new journal also prunes the folder.
 */
static int open_journal(struct journal_file *file)
{
    int error = access(file->path, F_OK) == 0 ? 0 : state_folder_prepare(file->path);

    if (error)
        return error;
    file->fd = open(file->path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0600);
    if (file->fd < 0)
        return errno;
    file->state.was_replaced = true;
    file->state.is_shared = is_shared(file->fd);
    return 0;
}

/* Returns 0 unless it is a plain file. */
static time_t find_last_change(int fd)
{
    struct stat found;

    if (fstat(fd, &found) < 0 || !S_ISREG(found.st_mode))
        return 0;
    return found.st_mtime;
}

static void read_news(struct journal_file *file, struct buf *lines)
{
    time_t changed = find_last_change(file->fd);
    char bytes[16384];

    if (!changed)
        return;
    file->state.last_sign = changed;
    for (ssize_t got; (got = pread(file->fd, bytes, sizeof bytes, file->offset)) > 0;) {
        buf_add(lines, bytes, (size_t)got);
        file->offset += got;
        file->ends_in_half_line = bytes[got - 1] != '\n';
    }
}

/* On NFS, taking the lock is also what shows us the lines that other hosts have written. */
static bool lock_current(const struct journal_file *file)
{
    struct stat found;
    struct stat named;

    if (file->fd < 0)
        return false;
    report_file_lock(file->fd, LOCK_MS);
    /* NFS only renames a file that is removed while it is open, so its name is what counts. */
    return fstat(file->fd, &found) == 0 && stat(file->path, &named) == 0 &&
           found.st_ino == named.st_ino && found.st_size >= file->offset;
}

void journal_file_lock(struct journal_file *file, struct buf *lines)
{
    file->state.was_replaced = false;
    /* Another run may remove or replace the file between our open and our lock. */
    for (int tries = 0; !lock_current(file) && tries < 3; tries++) {
        journal_file_close(file);
        int error = open_journal(file);
        if (error) {
            file->state.error = error;
            return;
        }
    }
    read_news(file, lines);
}

void journal_file_peek(struct journal_file *file, struct buf *lines)
{
    file->fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    read_news(file, lines);
    journal_file_close(file);
}

void journal_file_append(struct journal_file *file, const char *lines)
{
    if (file->fd < 0)
        return;
    int len = dprintf(file->fd, "%s%s", file->ends_in_half_line ? "\n" : "", lines);
    if (len >= 0 && fdatasync(file->fd) == 0) {
        file->offset += len;
        file->ends_in_half_line = false;
        return;
    }
    /*
     * A journal that lacks this line might count too few requeues. With none, Slurm's count holds.
     */
    file->state.error = errno;
    journal_file_remove(file);
}

/* The new file is whole and locked before it gets its name, so no run ever sees a part of it. */
void journal_file_replace(struct journal_file *file, const char *lines)
{
    struct journal_file next = {0};

    snprintf(next.path, sizeof next.path, "%.4000s.new", file->path);
    next.fd = open(next.path, O_RDWR | O_APPEND | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    report_file_lock(next.fd, LOCK_MS);
    journal_file_append(&next, lines);
    if (next.fd < 0 || rename(next.path, file->path) < 0) {
        journal_file_remove(&next);
        return;
    }
    journal_file_close(file);
    file->fd = next.fd;
    file->offset = next.offset;
}

void journal_file_remove(struct journal_file *file)
{
    if (file->fd >= 0)
        unlink(file->path);
    journal_file_close(file);
}

void journal_file_unlock(struct journal_file *file)
{
    if (file->fd < 0)
        return;
    futimens(file->fd, NULL);
    fcntl(file->fd, F_SETLK, &(struct flock){.l_type = F_UNLCK});
}

void journal_file_close(struct journal_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    file->fd = -1;
    file->offset = 0;
    file->ends_in_half_line = false;
}
