/*
 * How a run reaches the journal's file. A worker makes all the calls, so a home that hangs cannot
 * stop the controller. While the worker is late the run goes by what it last read, and its lines
 * are written when the home answers again.
 */
#ifndef IDR_RUN_JOURNAL_ACCESS_H
#define IDR_RUN_JOURNAL_ACCESS_H

#include "base/worker.h"
#include "run/journal_file.h"

/* Start from {0}. */
struct journal_access {
    struct journal_file file; /* the worker's; we only read its path */
    struct journal_state state;
    struct worker worker;
    struct buf unwritten; /* a heading, which only an empty file needs, and then our new lines */
    bool has_asked;       /* for the lock, and not yet given it back */
    bool is_late;         /* the worker has not yet answered that */
};

enum journal_wait {
    JOURNAL_WAIT_BRIEFLY,
    JOURNAL_WAIT_LONG, /* and then do without the file for good */
};

void journal_access_open(struct journal_access *access, const char *cluster, uint32_t job_id);

/* Appends the lines that are new to `lines`. Returns whether we are now up to date. */
bool journal_access_lock(struct journal_access *access, struct buf *lines, enum journal_wait wait);

/* These two are only for one who is up to date, and still has the lock. */
void journal_access_replace(struct journal_access *access, const char *lines);
void journal_access_remove(struct journal_access *access);

/* Has our new lines written, and does not wait for that. */
void journal_access_unlock(struct journal_access *access);

/* Waits until they are written. */
void journal_access_close(struct journal_access *access);

#endif
