/*
 * When a batch script ends, Slurm kills all that it has started, at once. A script with no trap
 * ends at Slurm's SIGTERM, so srun would die while the ranks still save, and before it has written
 * a record. A process that needs that time opens a hold, and slurmstepd waits for it, for at most
 * KillWait.
 *
 * A hold is a listening socket with an abstract name, so it ends with its process and leaves no
 * file.
 */
#ifndef IDR_LINK_HOLD_H
#define IDR_LINK_HOLD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Returns a socket that becomes readable at the script's end; -1 outside a batch script. */
int hold_open(void);

/* The same for the one process that tidies up after the job. It fails if another has this hold. */
int hold_open_last(void);

/*
 * Call this when the socket is readable. Returns whether that was slurmstepd, and then replaces the
 * socket and gives the signal that has ended the script, or 0.
 */
bool hold_accept(int *hold, uint32_t *signal);

/* For slurmstepd, as root. It reads nothing from the sockets, and heeds only those of `user`. */
void hold_await(uint32_t job_id, uid_t user, uint8_t signal, int milliseconds);

#endif
