/* The story of a run in a few lines, for its own summary and for "idr-torch history". */
#ifndef IDR_RECORD_ACCOUNT_H
#define IDR_RECORD_ACCOUNT_H

#include "base/json.h"
#include "record/record.h"
#include "watch/verdict/verdict.h"

#define HEADLINE_SIZE 112

/* One attempt. Dates are seconds since 1970. */
struct account_entry {
    int64_t start;
    int64_t end;
    int64_t failed_at;         /* 0 if it did not, or we do not know */
    int64_t first_progress_at; /* these two are 0 without a line of progress= */
    int64_t progress_at;
    int64_t saved_at;
    bool has_checkpoint; /* it was given one */
    struct step_span steps;
    enum outcome outcome;
    enum reason reason;
    enum sequel next;
    const char *headline; /* "" if nobody was blamed */
    const char *left_out; /* all nodes that the job has left out so far */
    const char *first_progress;
    const char *progress;
};

struct account {
    const char *job; /* as Slurm names it: "12" or "7_1" */
    const char *job_name;
    const char *command;
    struct account_entry *entries;
    size_t count;
    /* By Slurm's word, if the caller has asked. */
    bool is_live; /* its job runs or waits */
    bool runs_now;
    void *texts; /* that account_add_record() has kept */
};

/* Returns the one copy of a text, fit for a terminal. `texts` starts as NULL. */
const char *account_keep_text(void **texts, const char *text);
void account_free_texts(void *texts);

/* Each returns false if it is no record. The second starts from {0}. */
bool account_read_entry(struct account_entry *entry, void **texts, const cJSON *record);
bool account_add_record(struct account *account, const cJSON *record);
void account_free(struct account *account);

/* As Slurm names the record's job. */
const char *account_read_job(void **texts, const cJSON *record);

/* How the time from an attempt's start to that of the next was spent, in seconds. */
struct spent {
    int64_t ran;
    int64_t lost;   /* with nodes, and no training */
    int64_t waited; /* in the queue */
};

/* The work that an attempt did again. It is part of `lost`. Each is -1 where we cannot know it. */
struct repeated {
    int64_t steps;
    int64_t seconds;
};

struct repeated account_repeated(const struct account *account, size_t index);

struct spent account_spent(const struct account *account, size_t index);
struct spent account_total(const struct account *account);

/* Of the time in which it had nodes, in percent; negative where we cannot know it. */
double account_share(const struct account *account);

/* "completed", "failed" and so on, or "running" and "requeued" where no later record has come. */
const char *account_state(const struct account *account);

/* Appends the nodes that were left out after this attempt. `limit` is in bytes; 0 is none. */
void account_write_left_out(struct buf *out, const struct account *account, size_t index,
                            size_t limit);

/*
 * Appends a heading, and a line for each attempt. Past `limit` lines it skips some; 0 is no limit.
 */
void account_write(struct buf *out, const struct account *account, size_t limit);

void account_write_heading(struct buf *out, const struct account *account);

/* Appends only the lines of the last so many attempts. */
void account_write_last(struct buf *out, const struct account *account, size_t count);

#endif
