/* Who is to blame for a step's end. The report, the record and the run's policy each read this. */
#ifndef IDR_WATCH_VERDICT_VERDICT_H
#define IDR_WATCH_VERDICT_VERDICT_H

#include "watch/verdict/stops.h"

enum outcome {
    OUTCOME_COMPLETED,
    OUTCOME_FAILED,
    OUTCOME_STALLED,
    OUTCOME_NODE_LOST,
    OUTCOME_CANCELLED,
    OUTCOMES
};

/* The sentence in which a rule gives its verdict. */
enum wording {
    SAYS_NOTHING,
    SAYS_FAILED_FIRST,
    SAYS_KEPT_WAITING,
    SAYS_LEFT_EARLY,
    SAYS_WAITED_ALONE,
    SAYS_LOST_NODE,
    SAYS_BAD_NODE,
    SAYS_STALL,
    SAYS_UNDECIDED,
};

struct verdict {
    const struct evidence *evidence;
    enum stop stop;
    /* The rule that fits sets these. */
    const char *rule;
    enum wording wording;
    bool *is_culprit; /* for each rank */
    bool *is_blamed;  /* for each node */
    uint32_t culprit_count;
    const struct rank *witness; /* whose error or exit the verdict gives; may be NULL */
    const char *cause;          /* "" if there is none */
    enum fault_kind kind;
    int64_t lead; /* of an exit with no error, until the next such exit; 0 if there is none */
    /* These follow from them. */
    enum outcome outcome;
    int exit_code;
    struct group *stall_groups; /* where the step stood still */
    size_t stall_group_count;
};

/* The verdict points into `evidence`, whose records it completes first. */
void verdict_make(struct verdict *verdict, struct evidence *evidence);
void verdict_free(struct verdict *verdict);

#define STATE_BIT(state) (1U << (state))
#define CULPRITS STATE_BIT(RANK_STATES)

/* The CULPRITS, or else the other ranks whose state is in a set. Free the group's `first`. */
struct group verdict_gather(const struct verdict *verdict, unsigned states);

/* Appends the nodes that pass a test, folded. `limit` is in bytes; 0 is none. Returns how many. */
typedef bool node_test(const struct verdict *verdict, uint32_t node);
size_t verdict_write_nodes(struct buf *out, const struct verdict *verdict, node_test *test,
                           size_t limit);

node_test node_is_blamed, node_is_lost, node_is_bad;

#endif
