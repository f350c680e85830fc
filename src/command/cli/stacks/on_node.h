/*
 * The part of `stacks` that srun starts on each node. It prints lines that are short enough for
 * srun to keep each whole. WORKER is the worker's number within its task.
 *
 *   node NODE
 *   rank STEP RANK WORKER WORLD_SIZE FLAGS AWAITS_PEERS NODE PLACE
 *   frame STEP RANK WORKER FRAME
 *   samples STEP RANK WORKER COUNT WAITS FRAME
 *   done NODE
 */
#ifndef IDR_CLI_STACKS_ON_NODE_H
#define IDR_CLI_STACKS_ON_NODE_H

#include <stdint.h>

/* `step` may be "". With `seconds` it samples for that long, and without it takes one look. */
int stacks_on_node(const char *job, const char *step, uint32_t seconds);

#endif
