/*
 * Which of a task's processes take a signal that asks them to save. We go by the handlers that the
 * kernel shows, so that it works behind tools that we have never heard of.
 */
#ifndef IDR_WATCH_TASK_TAKERS_H
#define IDR_WATCH_TASK_TAKERS_H

#include "watch/task/tree.h"

/* Sets `takes` for each process of the tree, and returns whether there is any. */
bool takers_find(bool *takes, const struct tree *tree, int number);
bool takers_exist(const struct tree *tree, int number);

/* Whether every rank of the task has chosen to ignore the signal. */
bool takers_ignore(const struct tree *tree, int number);

/* Such as torchrun, whose own handler kills its workers soon after it has passed the signal on. */
bool process_is_launcher(const struct process *process);

#endif
