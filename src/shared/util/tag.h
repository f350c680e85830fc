/*
 * A mark on every process of one attempt. Without cgroups, Slurm loses a process that starts a new
 * session or outlives its parent, and the next attempt would run beside it.
 *
 * The mark is the soft value of RLIMIT_LOCKS. Linux has ignored that limit since 2.4, every child
 * inherits it, and unlike a variable it survives "env -i" and can be read without blocking.
 */
#ifndef IDR_UTIL_TAG_H
#define IDR_UTIL_TAG_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * One host may run the slurmd of several nodes, so each node has its own form of an attempt's tag.
 */
uint32_t tag_for_node(uint32_t tag, const char *node);

/* Marks this process. False and errno if a hard limit forbids it. */
bool tag_set(uint32_t tag);

/* The limit that stands for a tag. */
uint64_t tag_limit(uint32_t tag);

#endif
