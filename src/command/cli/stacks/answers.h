/* What the nodes have printed, read back; on_node.h has the lines. */
#ifndef IDR_CLI_STACKS_ANSWERS_H
#define IDR_CLI_STACKS_ANSWERS_H

#include "cli/stacks/sampling.h"
#include "job/node_set.h"
#include "watch/verdict/groups.h"

/* One worker. Its position's texts point into the output that it was read from. */
struct answer {
    uint32_t step;
    uint32_t worker;
    uint32_t world_size;
    struct position position;
    struct buf frames;
    struct spots spots;
};

/* Start from {0}. */
struct answers {
    struct answer *items; /* by step, and then by rank */
    size_t count;
    uint32_t place_flags; /* of them all */
    struct node_set reached;
    struct node_set finished;
};

/* Edits `output`, which may be NULL. */
void answers_read(struct answers *answers, char *output);
void answers_free(struct answers *answers);

#endif
