/* A node's side of an exchange with srun between its check-in and the answer. One file each. */
#ifndef IDR_NODE_EXCHANGE_H
#define IDR_NODE_EXCHANGE_H

#include "node/node.h"

/* Only the node's first task runs these. Any may be NULL. */
struct exchange {
    /* Adds to the check-in. */
    void (*open)(struct node *node, struct checkin *checkin);
    /* Is shown every frame from srun. */
    void (*frame)(struct node *node, const struct frame *frame);
    /* Does its own work. Returns whether it has waited for the link, up to `milliseconds`. */
    bool (*work)(struct node *node, int milliseconds);
    void (*close)(void);
};

extern const struct exchange check_exchange;

#endif
