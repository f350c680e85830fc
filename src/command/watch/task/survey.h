/* One look at every task of the node: whether it has moved since the last, and where it is. */
#ifndef IDR_WATCH_TASK_SURVEY_H
#define IDR_WATCH_TASK_SURVEY_H

#include "watch/task/board.h"

/*
 * Starts a process that fills each slot's survey, and returns its pid, or -1. A hung driver can
 * block whoever reads about its process, so the watcher never does that itself.
 */
pid_t survey_start(const struct node_part *node, char *const *env);

#endif
