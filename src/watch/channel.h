/* The node's one link to srun, which all its supervisors share. A broken link is only silent. */
#ifndef IDR_WATCH_CHANNEL_H
#define IDR_WATCH_CHANNEL_H

#include "node/node.h"

/* Lets srun tell a node that died from one that closed the link. */
void channel_open(struct node *node);

/* The descriptor to poll, or -1 once the link is broken. */
int channel_fd(const struct node *node);

/* Moves srun's requests into the shared memory, where every supervisor sees them. */
void channel_receive(struct node *node);

void channel_send(struct node *node, const struct message_kind *kind, const void *message);

/* Tells srun that a task wrote something, unless the node has just done so. */
void channel_note_activity(struct node *node, int64_t now);

#endif
