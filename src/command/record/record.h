/* An attempt as one line of JSON, for report=. The manual fixes the names. */
#ifndef IDR_RECORD_RECORD_H
#define IDR_RECORD_RECORD_H

#include "record/labels.h"
#include "watch/attempt.h"

#define RUN_ID_SIZE 17

enum reason {
    REASON_NONE,
    REASON_TIME_LIMIT,
    REASON_PREEMPTED,
    REASON_REQUEUED,
    REASON_CANCELLED,
    REASON_STOPPED,
    REASONS
};

enum sequel { SEQUEL_NONE, SEQUEL_RESTART, SEQUEL_REQUEUE, SEQUELS };

/* As records spell them. The first of the last two is NULL. */
extern const char *const outcome_names[];
extern const char *const kind_names[];
extern const char *const reason_names[REASONS];
extern const char *const sequel_names[SEQUELS];

struct record {
    const struct labels *labels;
    const struct attempt *attempt;
    const cJSON *details; /* the verdict's members, or NULL */
    const char *run;
    uint32_t restarts;
    uint32_t requeues;
    const char *slurm_name; /* the job's, such as "7_1"; may be NULL */
    const struct node_set *left_out;
    const struct node_set *suspects;
    const char *checkpoint; /* that it was given; may be NULL or "" */
    int64_t saved_at;
    enum reason reason;
    enum sequel next;
};

/* The member "steps". */
void record_set_steps(cJSON *record, const struct step_span *steps);
struct step_span record_get_steps(const cJSON *record);

void record_make_run_id(char id[RUN_ID_SIZE]);

bool record_is_in_array(const struct record *record);

cJSON *record_make(const struct record *record);

/* What we know of an attempt whose run has died. */
struct abandonment {
    int64_t end;           /* the run's last sign of life */
    const char *lost_host; /* where it ran, if that has died; or NULL */
    enum reason reason;
    enum sequel next;
};

/* Completes the record that such an attempt had so far. */
void record_close(cJSON *record, const struct abandonment *abandonment);

#endif
