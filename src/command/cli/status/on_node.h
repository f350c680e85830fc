/*
 * The part of `status` that runs on each node. NUMBERS are the members of a struct, in their order.
 *
 *   use STEP NUMBERS             a struct node_use
 *   gpu STEP NUMBERS             a struct gpu_use
 *   progress STEP AGE LINE       the last line of progress=, and its age in seconds
 *   still STEP SECONDS UNMATCHED LONG
 *                                for a watched step: how long it has made no progress, and has
 *                                printed no such line; and from when on that is worth telling
 *
 * For a step that stands still, the answers of `stacks` follow.
 */
#ifndef IDR_CLI_STATUS_ON_NODE_H
#define IDR_CLI_STATUS_ON_NODE_H

/* Its one word is the step, which may be "". */
void status_answer(char **words);

#endif
