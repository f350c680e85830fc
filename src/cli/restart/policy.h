/* What follows an attempt that has a verdict. This is a pure function of the attempts so far. */
#ifndef IDR_CLI_RESTART_POLICY_H
#define IDR_CLI_RESTART_POLICY_H

#include "cli/restart/past.h"
#include "proto/attempt.h"

enum policy_action {
    STOP_SIGNALLED, /* somebody has stopped the step, or Slurm has warned it */
    STOP_USED_UP,
    STOP_SAME_ERROR,
    RESTART_IN_PLACE,
    LEAVE_OUT_LOST,
    LEAVE_OUT_HARDWARE,
    LEAVE_OUT_BLAMED_TWICE,
};

/* `bad` is an empty set, and receives the nodes to leave out. */
enum policy_action policy_decide(const struct attempt *last, const struct past *past,
                                 struct node_set *bad);

/* Makes `past` that of the next attempt. */
void policy_remember(struct past *past, const struct attempt *last, const struct node_set *bad);

#endif
