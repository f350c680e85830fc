/* Requeueing a job, and keeping it off some nodes from then on. */
#ifndef IDR_SLURM_REQUEUE_H
#define IDR_SLURM_REQUEUE_H

#include "slurm/job.h"

enum exclusion {
    EXCLUSION_UNANSWERED,
    EXCLUSION_POSSIBLE,
    EXCLUSION_IMPOSSIBLE,
    EXCLUSION_UNTESTED, /* sbatch has refused our question for a reason of its own */
};

/* Whether Slurm could ever run the job without these nodes. `refusal` gets sbatch's first line. */
enum exclusion slurm_test_exclusion(const struct job *job, const struct node_set *nodes,
                                    struct error *refusal);

enum requeue_answer { REQUEUE_TAKEN, REQUEUE_NOT_NOW, REQUEUE_REFUSED };

/*
 * Slurm also takes it, and does nothing, for a running job that somebody has cancelled meanwhile.
 */
enum requeue_answer slurm_requeue(const struct job *job, struct error *err);

/* Changes the job's ExcNodeList. Slurm takes this only from a job that has been requeued. */
bool slurm_exclude(const struct job *job, const struct node_set *added,
                   const struct node_set *removed);

#endif
