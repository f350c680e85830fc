/* What the monitor makes of the nodes' looks: findings that have held, and the record's usage. */
#ifndef IDR_WATCH_STEP_LOOKS_H
#define IDR_WATCH_STEP_LOOKS_H

#include "watch/look/findings.h"
#include "watch/verdict/evidence.h"

/* Times are those of the monitor's stopwatch. */
struct looks {
    size_t count;
    struct seen_node *nodes;
    struct node_past {
        int64_t seen_at;
        int64_t since[WASTES]; /* when it began to have that finding, plus 1; or 0 */
        bool is_told[WASTES];
    } * pasts;
    int64_t period;
    int64_t judged_at;
    unsigned tellings[WASTES];
    cJSON *told; /* an array of the findings so far */
    /* The caller sets this when it is asked to. It is 0 while we do not know. */
    int64_t job_ends_at;
    int64_t asked_end_at;
    /* Over the whole step. */
    uint64_t busy;
    uint64_t busy_count;
    uint64_t joules;
    uint32_t gpu_peak_mb;
    uint32_t rank_peak_mb;
};

/* Returns false if memory runs out. */
bool looks_init(struct looks *looks, size_t count, int64_t period);
void looks_free(struct looks *looks);

void looks_take(struct looks *looks, uint32_t node, const char *name, const struct look *look,
                int64_t now);

/* Whether a finding hangs on when the job ends, and we have not asked for a while. */
bool looks_need_job_end(struct looks *looks, int64_t now);

/* Appends the findings that have now held for long enough. Each node's is told once. */
void looks_judge(struct looks *looks, struct buf *lines, int64_t now);

/* For a finding about the whole step, unless `text` is empty. Appends it, and frees `text`. */
void looks_add_finding(struct looks *looks, struct buf *lines, const char *kind, struct buf *text);

/* Sets the members "usage" and "findings" of a record. */
void looks_write_json(cJSON *record, const struct looks *looks);

#endif
