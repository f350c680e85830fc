/*
 * Format 1 is the line "idr-torch run 1 HASH", and then frames: one RUN_STATE, and a RUN_ENTRY for
 * each attempt. HASH covers the frames. Readers skip the fields and frames that they do not know.
 */
#include "run/state_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/env.h"
#include "util/file.h"
#include "util/text.h"

#define HEADING "idr-torch run 1 "
#define BYTES_MAX (64 * KIB * KIB)
/* So many copies of one srun line may run side by side in a job. */
#define COPIES_MAX 64
/* A job that is cancelled while it waits in the queue leaves its file, until a later run finds it.
 */
#define KEPT_SECONDS (90L * 24 * 3600)

struct stored_run {
    struct run run;
    char erring[FOLDED_NODES_SIZE];
    char suspects[FOLDED_NODES_SIZE];
    char left_out[FOLDED_NODES_SIZE];
};

struct stored_entry {
    uint32_t start, end, failed_at, outcome, reason, next;
    char headline[HEADLINE_SIZE];
    char left_out[FOLDED_NODES_SIZE];
};

static const struct field run_fields[] = {
    FIELD_TEXT(1, stored_run, run.id),
    FIELD_NUMBER(2, stored_run, run.restarts),
    FIELD_NUMBER(3, stored_run, run.continues),
    FIELD_NUMBER(4, stored_run, run.own_requeues),
    FIELD_NUMBER(5, stored_run, run.quick_failures),
    FIELD_NUMBER(6, stored_run, run.early_error),
    FIELD_NUMBER(7, stored_run, run.tried_spare),
    FIELD_NUMBER(8, stored_run, run.requeued_again),
    FIELD_NUMBER(9, stored_run, run.is_first_srun),
    FIELD_NUMBER(10, stored_run, run.node_count),
    FIELD_NUMBER(11, stored_run, run.tasks),
    FIELD_TEXT(12, stored_run, erring),
    FIELD_TEXT(13, stored_run, suspects),
    FIELD_TEXT(14, stored_run, left_out),
    {0},
};

static const struct field entry_fields[] = {
    FIELD_NUMBER(1, stored_entry, start),
    FIELD_NUMBER(2, stored_entry, end),
    FIELD_NUMBER(3, stored_entry, failed_at),
    FIELD_NUMBER(4, stored_entry, outcome),
    FIELD_NUMBER(5, stored_entry, reason),
    FIELD_NUMBER(6, stored_entry, next),
    FIELD_TEXT(7, stored_entry, headline),
    FIELD_TEXT(8, stored_entry, left_out),
    {0},
};

static const struct message_kind run_message = {FRAME_RUN_STATE, sizeof(struct stored_run),
                                                run_fields};
static const struct message_kind entry_message = {FRAME_RUN_ENTRY, sizeof(struct stored_entry),
                                                  entry_fields};

void state_encode(struct buf *out, const struct run *run)
{
    static struct stored_run stored;
    static struct stored_entry kept;
    struct buf frames = {0};

    stored.run = *run;
    node_set_copy_text(stored.erring, sizeof stored.erring, &run->erring);
    node_set_copy_text(stored.suspects, sizeof stored.suspects, &run->suspects);
    node_set_copy_text(stored.left_out, sizeof stored.left_out, &run->left_out);
    message_put(&frames, &run_message, &stored);
    for (size_t i = 0; i < run->entry_count; i++) {
        const struct account_entry *entry = &run->entries[i];
        kept.start = (uint32_t)entry->start;
        kept.end = (uint32_t)entry->end;
        kept.failed_at = (uint32_t)entry->failed_at;
        kept.outcome = entry->outcome;
        kept.reason = entry->reason;
        kept.next = entry->next;
        TEXT_COPY(kept.headline, entry->headline);
        TEXT_COPY(kept.left_out, entry->left_out);
        message_put(&frames, &entry_message, &kept);
    }
    buf_printf(out, HEADING "%u\n", text_hash(frames.data, frames.len));
    buf_add(out, frames.data, frames.len);
    out->failed |= frames.failed;
    buf_free(&frames);
}

bool state_decode(struct run *run, const char *bytes, size_t len)
{
    static struct stored_run stored;
    static struct stored_entry kept;
    const char *end = bytes + len;
    const char *at = memchr(bytes, '\n', len);
    struct frame frame;

    if (!at || !text_starts_with(bytes, HEADING))
        return false;
    at++;
    if (text_number_after(bytes, HEADING) != text_hash(at, (size_t)(end - at)))
        return false;
    long size = frame_find(&frame, at, (size_t)(end - at), BYTES_MAX);
    if (size <= 0 || !message_get(&stored, &run_message, &frame))
        return false;
    *run = stored.run;
    node_set_add_list(&run->erring, stored.erring);
    node_set_add_list(&run->suspects, stored.suspects);
    node_set_add_list(&run->left_out, stored.left_out);
    for (; (size = frame_find(&frame, at, (size_t)(end - at), BYTES_MAX)) > 0; at += size)
        if (message_get(&kept, &entry_message, &frame))
            run_add_entry(run, &(struct account_entry){kept.start, kept.end, kept.failed_at,
                                                       kept.outcome % OUTCOMES,
                                                       kept.reason % REASONS, kept.next % SEQUELS,
                                                       kept.headline, kept.left_out});
    return true;
}

/* Returns false if another run has the file. A file system with no locks counts as free. */
static bool take_lock(struct state_file *file)
{
    if (file->lock >= 0)
        close(file->lock);
    file->lock = open(file->path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
    if (file->lock < 0 || flock(file->lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return true;
    close(file->lock);
    file->lock = -1;
    return false;
}

static void prepare_folder(char *path)
{
    struct stat file;

    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    DIR *list = opendir(path);
    for (const struct dirent *entry; list && (entry = readdir(list));)
        if (fstatat(dirfd(list), entry->d_name, &file, 0) == 0 && S_ISREG(file.st_mode) &&
            time(NULL) - file.st_mtime > KEPT_SECONDS)
            unlinkat(dirfd(list), entry->d_name, 0);
    if (list)
        closedir(list);
}

void state_file_locate(struct state_file *file, uint32_t job_id, char *const *words)
{
    const char *state = env_get_or(environ, "XDG_STATE_HOME", "");
    struct buf line = {0};

    file->lock = -1;
    if (*state == '/')
        snprintf(file->folder, sizeof file->folder, "%s/idr-torch/restarts/", state);
    else
        snprintf(file->folder, sizeof file->folder, "%s/.local/state/idr-torch/restarts/",
                 env_get_or(environ, "HOME", "."));
    prepare_folder(file->folder);
    snprintf(file->job, sizeof file->job, "%.200s.%u",
             env_get_or(environ, "SLURM_CLUSTER_NAME", ""), job_id);
    for (; *words; words++)
        buf_add(&line, *words, strlen(*words) + 1);
    for (int copy = 0; copy < COPIES_MAX; copy++) {
        snprintf(file->path, sizeof file->path, "%s%s.%08x-%d", file->folder, file->job,
                 text_hash(buf_text(&line), line.len), copy);
        if (take_lock(file))
            break;
    }
    buf_free(&line);
}

static enum state_news load_path(const char *path, struct run *run)
{
    struct buf bytes = {0};
    struct error unused;
    enum state_news news = STATE_IS_READ;

    if (file_read(&bytes, path, BYTES_MAX, &unused) < 0)
        news = errno == ENOENT || errno == ENOTDIR ? STATE_IS_MISSING : STATE_IS_DAMAGED;
    else if (!state_decode(run, buf_text(&bytes), bytes.len))
        news = STATE_IS_DAMAGED;
    buf_free(&bytes);
    return news;
}

/*
 * A script may give its srun other words after a requeue, such as "--resume step-1200". If the run
 * was the script's first step, no other line can be meant, so the first srun to ask takes its file.
 */
static bool load_changed_line(const struct state_file *file, struct run *run)
{
    struct state_file other = {.lock = -1};
    glob_t found = {0};

    snprintf(other.path, sizeof other.path, "%s%s.*-0", file->folder, file->job);
    glob(other.path, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && !run->is_first_srun; i++) {
        run_free(run);
        TEXT_COPY(other.path, found.gl_pathv[i]);
        if (take_lock(&other))
            load_path(other.path, run);
    }
    if (run->is_first_srun)
        unlink(other.path);
    else
        run_free(run);
    if (other.lock >= 0)
        close(other.lock);
    globfree(&found);
    return run->is_first_srun;
}

/* 1.2.0 wrote five numbers, of which the first is the restarts, and then two lists of nodes. */
static enum state_news load_count_file(const struct state_file *file, struct run *run)
{
    enum { NUMBERS = 5 };
    char path[sizeof file->path];
    struct buf text = {0};
    struct error unused;
    uint32_t numbers[NUMBERS];
    int count = 0;

    snprintf(path, sizeof path, "%s%s", file->folder, file->job);
    if (file_read(&text, path, KIB * KIB, &unused) < 0)
        return STATE_IS_MISSING;
    unlink(path);
    char *rest = text.data;
    while (count < NUMBERS && text_to_u32(strsep(&rest, " "), 0, UINT32_MAX, &numbers[count]))
        count++;
    if (count == NUMBERS) {
        run->restarts = run->own_requeues = numbers[0];
        run->early_error = numbers[NUMBERS - 1];
        strsep(&rest, " ");
        node_set_add_list(&run->left_out, rest ? text_trim(rest) : "");
    }
    buf_free(&text);
    if (count == NUMBERS)
        return STATE_IS_READ;
    return STATE_IS_DAMAGED;
}

enum state_news state_file_load(struct state_file *file, struct run *run)
{
    enum state_news news = load_path(file->path, run);

    if (news != STATE_IS_MISSING)
        return news;
    if (load_changed_line(file, run))
        return STATE_IS_READ;
    return load_count_file(file, run);
}

int state_file_save(struct state_file *file, const struct run *run, struct error *err)
{
    char fresh[sizeof file->path + 16];
    struct buf bytes = {0};

    /* Slurm may kill us at any moment, so the file is replaced in one step. */
    snprintf(fresh, sizeof fresh, "%s.%d", file->path, getpid());
    state_encode(&bytes, run);
    int fd = open(fresh, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd >= 0) {
        flock(fd, LOCK_EX | LOCK_NB);
        errno = ENOSPC;
    }
    bool is_saved = fd >= 0 && !bytes.failed &&
                    write(fd, bytes.data, bytes.len) == (ssize_t)bytes.len && fsync(fd) == 0 &&
                    rename(fresh, file->path) == 0;
    if (!is_saved) {
        error_format(err, "%.400s cannot be written (%s)", file->path, strerror(errno));
        /* An old count must not be taken for the present one. */
        unlink(file->path);
        unlink(fresh);
    }
    if (file->lock >= 0)
        close(file->lock);
    file->lock = fd;
    buf_free(&bytes);
    return is_saved ? 0 : -1;
}

void state_file_remove(struct state_file *file)
{
    unlink(file->path);
    if (file->lock >= 0)
        close(file->lock);
    file->lock = -1;
}
