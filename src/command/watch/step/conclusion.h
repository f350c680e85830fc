/* The end of a watched step: its report, and what its record and the run's policy need to know. */
#ifndef IDR_WATCH_STEP_CONCLUSION_H
#define IDR_WATCH_STEP_CONCLUSION_H

#include "watch/attempt.h"
#include "watch/step/monitor.h"

/*
 * Fills the part of `attempt` that follows the launch. Appends the lines for the user to `report`,
 * if somebody is to blame, and sets the verdict's members of the record in `details`.
 */
void conclude_step(struct attempt *attempt, struct monitor *monitor, struct buf *report,
                   cJSON *details);

/* Fills the step's nodes, as soon as they are known. */
void conclude_nodes(struct attempt *attempt, const struct evidence *evidence);

/* In place of conclude_step(), where no program has run, and so there is no verdict. */
void conclude_startup(struct attempt *attempt, const struct step_end *end);

/* The same, where srun has died with that exit code, or has made no step. */
void conclude_without_srun(struct attempt *attempt, int code);

#endif
