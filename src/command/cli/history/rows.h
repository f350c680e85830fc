/* The lines of report= files, as far as "idr-torch history" needs them. */
#ifndef IDR_CLI_HISTORY_ROWS_H
#define IDR_CLI_HISTORY_ROWS_H

#include "record/account.h"

/* What can count against a node, from the surest to the least sure. */
enum node_fault { NODE_HARDWARE, NODE_LOST, NODE_CHECK, NODE_NETWORK, NODE_UNKNOWN, NODE_FAULTS };

/* No text is NULL, all are fit for a terminal, and equal ones have the same address. */
struct row {
    struct account_entry entry;
    uint32_t job;
    uint32_t step;
    uint32_t attempt;
    uint32_t requeues;
    const char *run; /* "" in a record of release 1.2.0, as are the next three */
    const char *user;
    const char *job_name;
    const char *step_nodes;
    const char *faults[NODE_FAULTS]; /* a list of nodes for each */
};

/* Start from {0}. */
struct rows {
    struct row *items;
    size_t count;
    uint32_t only_job; /* 0 for all */
    size_t skipped;    /* lines that are no record */
    struct error first_skipped;
    void *texts;
};

/* "-" is the standard input. */
int rows_read(struct rows *rows, const char *path, struct error *err);

/* Puts each run's attempts together and in order, and drops a record that two files have. */
void rows_sort(struct rows *rows);

/* Whether a sorted row is another attempt of the run of the row before it. */
bool row_continues(const struct row *row, const struct row *before);

/* Returns the one copy of a text. */
const char *rows_keep_text(struct rows *rows, const char *text);

void rows_free(struct rows *rows);

#endif
