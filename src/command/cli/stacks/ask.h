/* Running this program on a job's nodes, beside its steps. */
#ifndef IDR_CLI_STACKS_ASK_H
#define IDR_CLI_STACKS_ASK_H

#include "cli/stacks/answers.h"

/* Start with the first two, and zeros. */
struct inquiry {
    const char *job;        /* as the user wrote it */
    const char *step;       /* "" for all */
    struct node_set silent; /* the nodes that give no answer; they are not asked again */
    struct buf output;
    struct answers answers;
};

/* Replaces the answers. With `seconds` the nodes sample for that long. */
int inquiry_ask(struct inquiry *inquiry, uint32_t seconds, struct error *err);
void inquiry_free(struct inquiry *inquiry);

#endif
