/*
 * Some things can be done only when a batch script has ended: the journal may be removed, and
 * notify= may be told that the job has completed. So one process stays until then, and each srun
 * line tells it how that line has ended.
 */
#ifndef IDR_RUN_KEEPER_H
#define IDR_RUN_KEEPER_H

#include "link/helper.h"
#include "run/journal.h"

struct line_end {
    struct keeper_brief brief; /* its notify= may be "" */
    bool has_journal;
    bool has_failed;
    bool has_told; /* notify= has had an event other than "completed" for it */
};

/*
 * Tells the keeper, and starts one if there is none and this line needs it. `record` may be NULL.
 * Returns false if no keeper has heard it, as when the script has ended.
 */
bool keeper_tell(const struct line_end *end, const cJSON *record);

/* For the helper that a batch script's task starts. Returns the exit code. */
int keeper_main(struct channel *plugin);

/* At the job's end: removes the journal, or keeps the job off its bad nodes if it is requeued. */
void keeper_settle_journal(struct journal *journal, const struct job *job);

#endif
