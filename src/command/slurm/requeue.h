/* Requeueing a job, and keeping it off some nodes from then on. */
#ifndef IDR_SLURM_REQUEUE_H
#define IDR_SLURM_REQUEUE_H

#include "slurm/job.h"

/* Whether Slurm could ever run the job without these nodes. In doubt it says yes. */
bool slurm_can_exclude(const struct job *job, const struct node_set *nodes);

enum requeue_answer { REQUEUE_TAKEN, REQUEUE_NOT_NOW, REQUEUE_REFUSED };

/* Slurm also takes it, and does nothing, for a running job that somebody has cancelled meanwhile.
 */
enum requeue_answer slurm_requeue(const struct job *job, struct error *err);

/* Changes the job's ExcNodeList. Slurm takes this only from a job that has been requeued. */
bool slurm_exclude(const struct job *job, const struct node_set *added,
                   const struct node_set *removed);

#endif
