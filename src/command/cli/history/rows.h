/* The lines of report= files, as far as "idr-torch history" needs them. */
#ifndef IDR_CLI_HISTORY_ROWS_H
#define IDR_CLI_HISTORY_ROWS_H

#include "record/account.h"

/* What can count against a node, from the surest to the least sure. */
enum node_fault { NODE_HARDWARE, NODE_LOST, NODE_CHECK, NODE_NETWORK, NODE_UNKNOWN, NODE_FAULTS };

#define NOT_MEASURED UINT32_MAX

/* No text is NULL, all are fit for a terminal, and equal ones have the same address. */
struct row {
    struct account_entry entry;
    uint32_t job;
    uint32_t step;
    uint32_t attempt;
    uint32_t requeues;
    uint32_t gpus;
    uint32_t busy_percent;  /* of its GPUs, or NOT_MEASURED */
    const char *findings;   /* their kinds, each once and with a blank after it */
    const char *slurm_name; /* "12" or "7_1" */
    const char *command;    /* "" before release 1.4.0 */
    const char *run;        /* "" in a record of release 1.2.0, as are the next three */
    const char *user;
    const char *job_name;
    const char *step_nodes;
    const char *faults[NODE_FAULTS]; /* a list of nodes for each */
};

/* Start from {0}. */
struct rows {
    struct row *items;
    size_t count;
    const char *only_job;   /* a number, or the name of an array's element; NULL for all */
    int64_t since;          /* records that ended before this are left out */
    const char *wrong_form; /* what a file with no record seems to be, and what to do; or NULL */
    size_t too_old;         /* records of the wanted job that `since` has left out */
    size_t skipped;         /* lines that are no record */
    struct error first_skipped;
    void *texts;
};

/* "-" is the standard input. */
int rows_read(struct rows *rows, const char *path, struct error *err);

/*
 * Puts each run's attempts together and in order, and drops a record that two files have. A node
 * that a run has given back no longer has that run's faults.
 */
void rows_sort(struct rows *rows);

/* How many of the sorted rows, from `first` on, belong to one run. */
size_t rows_count_run(const struct rows *rows, const struct row *first);

/* `entries` has room for `count`, and the result points to it. */
struct account rows_make_account(struct account_entry *entries, const struct row *first,
                                 size_t count);

void rows_free(struct rows *rows);

#endif
