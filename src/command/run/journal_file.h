/*
 * The file of a job's journal. It has one JSON object on each line, and the job's runs take turns
 * to append to it. It is scratch state: no other release needs to read it.
 *
 * Each of these calls may hang, so a run makes them through journal_access.h.
 */
#ifndef IDR_RUN_JOURNAL_FILE_H
#define IDR_RUN_JOURNAL_FILE_H

#include <limits.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/buf.h"

struct journal_state {
    time_t last_sign;  /* when a run last wrote or touched the file, before we locked it */
    bool was_replaced; /* since we last read it */
    bool is_shared;    /* its file system is of a kind that all of a cluster's nodes share */
    int error;         /* why it could not be written, or 0 */
};

struct journal_file {
    char path[PATH_MAX];
    int fd;       /* it stays open, since opening is what a busy file server is slowest at; or -1 */
    off_t offset; /* up to which we have read it */
    bool ends_in_half_line;
    struct journal_state state;
};

void journal_file_locate(struct journal_file *file, const char *cluster, uint32_t job_id);

/* Each appends the lines that are new to `lines`. The second takes no lock, and creates nothing. */
void journal_file_lock(struct journal_file *file, struct buf *lines);
void journal_file_peek(struct journal_file *file, struct buf *lines);

/* These need the lock. Unlocking also leaves a sign of life, as the file's time. */
void journal_file_append(struct journal_file *file, const char *lines);
void journal_file_replace(struct journal_file *file, const char *lines);
void journal_file_remove(struct journal_file *file);
void journal_file_unlock(struct journal_file *file);

void journal_file_close(struct journal_file *file);

#endif
