/* What the nodes have printed, read back; on_node.h has the lines. */
#ifndef IDR_CLI_STACKS_ANSWERS_H
#define IDR_CLI_STACKS_ANSWERS_H

#include "cli/stacks/sampling.h"
#include "slurm/side_step.h"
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
    struct buf
        details; /* the nodes' lines are mixed, so these wait until the ranks can be searched */
};

/* Takes in one line, if it is about stacks. After the last, call answers_finish(). */
void answers_add(struct answers *answers, const struct node_line *line);
void answers_finish(struct answers *answers);
void answers_free(struct answers *answers);

#endif
