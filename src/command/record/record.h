/* An attempt as one line of JSON, for report=. The manual fixes the names. */
#ifndef IDR_RECORD_RECORD_H
#define IDR_RECORD_RECORD_H

#include "job/node_set.h"
#include "watch/attempt.h"

#define RUN_ID_SIZE 17

/* These numbers are stored. */
enum reason {
    REASON_NONE,
    REASON_TIME_LIMIT,
    REASON_PREEMPTED,
    REASON_REQUEUED,
    REASON_CANCELLED,
    REASONS
};

enum sequel { SEQUEL_NONE, SEQUEL_RESTART, SEQUEL_REQUEUE, SEQUELS };

/* As records spell them. The first of the last two is NULL. */
extern const char *const outcome_names[];
extern const char *const kind_names[];
extern const char *const reason_names[REASONS];
extern const char *const sequel_names[SEQUELS];

struct record {
    const struct attempt *attempt;
    const char *details; /* the verdict's members, or "" */
    const char *run;
    uint32_t restarts;
    uint32_t requeues;
    const struct node_set *left_out;
    enum reason reason;
    enum sequel next;
};

void record_make_run_id(char id[RUN_ID_SIZE]);

/* Appends the line to the files that the attempt names, if any. */
void record_save(const struct record *record);

#endif
