/*
 * When a batch script ends, Slurm kills all that it has started, at once. A script with no trap
 * ends at Slurm's SIGTERM, so srun would die while the ranks still save, and before it has written
 * a record. A process that needs that time opens a hold, and slurmstepd waits for it, for at most
 * KillWait.
 *
 * A hold is a listening socket with an abstract name, so it ends with its process and leaves no
 * file. Any user can take such a name, so each has a random part, and both ends check who the other
 * is. The job's own processes use the holds to reach each other, too.
 */
#ifndef IDR_LINK_HOLD_H
#define IDR_LINK_HOLD_H

#include <sys/types.h>

#include "link/channel.h"

/* The controller of an srun line, or the one process that stays until the script has ended. */
enum holder { HOLDER_ANY = 0, HOLDER_LINE = 'l', HOLDER_KEEPER = 'k' };

/* Returns a socket that is readable when somebody calls, or -1. */
int hold_open(uint32_t job_id, enum holder holder);

/*
 * Takes a call of slurmstepd's or of our own user's, and its first frame. The caller closes the
 * channel, but that of FRAME_SCRIPT_ENDED only by its own end, which slurmstepd waits for.
 */
bool hold_accept(int hold, struct channel *caller, struct frame *frame);

#define HOLDS_MAX 256U

/* Connects to those holds of the job on this host that are the user's. Returns how many. */
size_t hold_connect(int fds[HOLDS_MAX], uint32_t job_id, enum holder holder, uid_t user,
                    bool reads_answers);

size_t hold_count(uint32_t job_id, enum holder holder);

/*
 * Sends the frames to each of our own user's, and frees them. Returns whether any has taken them.
 */
bool hold_tell(uint32_t job_id, enum holder holder, struct buf *frames);

/* For slurmstepd, as root: tells each hold the script's wait status, and waits for its end. */
void hold_await(uint32_t job_id, uid_t user, int status, int milliseconds);

#endif
