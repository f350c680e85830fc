/*
 * The part of `stacks` that runs on each node. These are its answers, in which WORKER is the
 * worker's number within its task:
 *
 *   rank STEP RANK WORKER WORLD_SIZE FLAGS AWAITS_PEERS PLACE
 *   frame STEP RANK WORKER FRAME
 *   samples STEP RANK WORKER COUNT WAITS FRAME
 */
#ifndef IDR_CLI_STACKS_ON_NODE_H
#define IDR_CLI_STACKS_ON_NODE_H

#include <stdint.h>

#include "cli/inquiry.h"
#include "watch/task/tree.h"

/* Its words are the step, which may be "", and the seconds to sample for, or 0 for one look. */
void stacks_answer(char **words);

/* The task's program and what it has started. Under watch the task itself is our supervisor. */
struct tree stacks_find_program(const struct tree *all, pid_t task);

/* Answers with the task's ranks, and with `seconds` starts processes that sample them. */
void stacks_say_task(const struct tree *all, const struct listed_task *task, uint32_t seconds);

#endif
