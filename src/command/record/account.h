/* The story of a run in a few lines, for its own summary and for "idr-torch history". */
#ifndef IDR_RECORD_ACCOUNT_H
#define IDR_RECORD_ACCOUNT_H

#include "record/record.h"
#include "watch/verdict/verdict.h"

#define HEADLINE_SIZE 112

/* One attempt. Dates are seconds since 1970. */
struct account_entry {
    int64_t start;
    int64_t end;
    int64_t failed_at; /* 0 if it did not, or we do not know */
    enum outcome outcome;
    enum reason reason;
    enum sequel next;
    const char *headline; /* "" if nobody was blamed */
    const char *left_out; /* all nodes that the run has left out so far */
};

struct account {
    uint32_t job_id;
    const char *job_name;
    const struct account_entry *entries; /* at least one */
    size_t count;
};

/* How the time from an attempt's start to that of the next was spent, in seconds. */
struct spent {
    int64_t ran;
    int64_t lost;   /* with nodes, and no training */
    int64_t waited; /* in the queue */
};

struct spent account_spent(const struct account *account, size_t index);
struct spent account_total(const struct account *account);

/* Of the time in which it had nodes, in percent. */
double account_share(const struct account *account);

/* "completed", "failed" and so on, or "running" and "requeued" for a run that is not over. */
const char *account_state(const struct account *account);

/* Appends the nodes that were left out after this attempt. `limit` is in bytes; 0 is none. */
void account_write_left_out(struct buf *out, const struct account *account, size_t index,
                            size_t limit);

/* Appends a heading, and a line for each attempt. Past `limit` lines it skips some; 0 is no limit.
 */
void account_write(struct buf *out, const struct account *account, size_t limit);

/* The first part of a verdict, or else the cause: short, and fit for a terminal. */
void account_make_headline(char headline[HEADLINE_SIZE], const char *verdict, const char *cause);

#endif
