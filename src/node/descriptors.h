/* Room in slurmstepd's table of descriptors. */
#ifndef IDR_NODE_DESCRIPTORS_H
#define IDR_NODE_DESCRIPTORS_H

#include <stdint.h>

/*
 * Starts to grow the table for this many tasks, and returns at once. Each time that the table of a
 * threaded process doubles, the kernel makes it wait about 10 ms. Left to Slurm, that happens later
 * and perhaps several times, and in a flagged step every other node waits too.
 */
void descriptors_make_room(uint32_t tasks);

#endif
