/* What the nodes have answered about one step, for `status`. */
#ifndef IDR_CLI_STATUS_STEP_STATE_H
#define IDR_CLI_STATUS_STEP_STATE_H

#include "cli/stacks/answers.h"
#include "watch/look/findings.h"

/* Start with the first three, and zeros. Texts point into the nodes' output. */
struct step_state {
    uint32_t id;
    int64_t start;
    struct node_set names;
    struct seen_node *nodes; /* in the order of `names` */
    bool is_watched;
    const char *command; /* or NULL */
    /* The last line of progress=, and the last with a step number. */
    struct aged_line {
        const char *text; /* NULL if no such line has come */
        uint32_t age;
    } progress, last_step;
    /* The least that any node has said, in seconds. */
    uint32_t still;
    uint32_t unmatched;
    uint32_t long_time;
    struct answers ranks;
};

/* Returns false if memory runs out. */
bool step_state_begin(struct step_state *step);
/* Takes in a line if it is about this step, and may then edit its text. */
void step_state_add(struct step_state *step, const struct node_line *line);
void step_state_free(struct step_state *step);

/* Appends the lines below the step's heading, and the same as members of a JSON object. */
void step_state_write(struct buf *lines, cJSON *json, struct step_state *step,
                      int64_t seconds_left);

#endif
