/*
 * What the runs of one job tell each other, and the job's next allocation.
 *
 * An attempt is written down before it starts, and again whenever its state changes. The last line
 * about it counts. Each line has the record that the attempt would get now, so the attempt gets one
 * even if its run dies. Other lines add nodes to those that the job leaves out, or give them back.
 */
#ifndef IDR_RUN_JOURNAL_H
#define IDR_RUN_JOURNAL_H

#include "record/account.h"
#include "record/reports.h"
#include "run/journal_access.h"
#include "run/run.h"
#include "slurm/job.h"

enum stage {
    STAGE_RUNS, /* or is about to */
    STAGE_ENDED,
    STAGE_WAITS, /* for the other runs, and then for a requeue */
    STAGE_CLOSED,
    STAGES
};

/* Start from {0}. Where the file cannot be written, all this still works for the one run. */
struct journal {
    struct journal_access access;
    uint32_t allocation; /* how often the job had been requeued before it */
    int64_t submitted;
    cJSON *attempts; /* the last line about each, the oldest attempt first */
    struct node_set left_out;
    struct node_set given_back;
    bool is_damaged;
    bool has_said_unwritable;
    bool has_met_hang; /* in writing a record, since the last attempt was closed */
};

/* Locks it too. A run says what is wrong with the file, and the keeper need not say that again. */
void journal_open(struct journal *journal, const struct job *job, bool tells_faults);
/* For a reader that is no run. */
void journal_peek(struct journal *journal, const char *cluster, const struct job *job);
/* Waits until all our lines are written. */
void journal_free(struct journal *journal);

/*
 * Everything that writes needs the lock. It also brings us up to date, and returns false if the
 * file has not answered in time for that. We may then still write our own lines.
 */
bool journal_lock(struct journal *journal, enum journal_wait wait);
void journal_unlock(struct journal *journal);

/* Closes the attempts that earlier allocations have left open. */
void journal_close_orphans(struct journal *journal);

struct requeues journal_count_requeues(const struct journal *journal);
struct peers journal_find_peers(const struct journal *journal, const struct run *run);

/*
 * Continues the run that this srun line left unfinished before a requeue, or gives `run` a new id.
 */
void journal_resume(const struct journal *journal, struct run *run);

struct journal_entry {
    const struct run *run;
    uint32_t number; /* of the attempt in its run */
    uint32_t restarts_allowed;
    enum stage stage;
    enum wish wish;
    bool is_saving;
    const char *checkpoints; /* the setting checkpoint=, for "idr-torch status"; may be NULL */
    bool ends_run;
    const struct record *record; /* NULL for a first attempt that never started */
    const cJSON *files;          /* that the record belongs in; see record/reports.h */
};

/* Each writes only what is new. */
void journal_put_attempt(struct journal *journal, const struct journal_entry *entry);
void journal_put_nodes(struct journal *journal, const struct node_set *bad,
                       const struct node_set *given_back);

/*
 * Writes the records that their files still lack: ours, and those of runs that have died. That may
 * take long, so call it without the lock.
 */
void journal_write_records(struct journal *journal, enum report_try try);

/* Fills the account with the run's closed attempts. Free it with account_free(). */
void journal_make_account(struct account *account, const struct journal *journal, const char *run);

/* The line of the attempt that is this step in this allocation, or of the last with NO_STEP. */
const cJSON *journal_find_step(const struct journal *journal, uint32_t step);

/*
 * For a job that is over: writes the last records and removes the journal, unless a run still
 * works.
 */
void journal_finish(struct journal *journal);

#endif
