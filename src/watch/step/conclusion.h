/* The end of a watched step: its report, and what its record and the run's policy need to know. */
#ifndef IDR_WATCH_STEP_CONCLUSION_H
#define IDR_WATCH_STEP_CONCLUSION_H

#include "proto/attempt.h"
#include "watch/step/monitor.h"

/*
 * Fills the part of `attempt` that follows the launch. Appends the lines for the user to `report`,
 * if somebody is to blame, and the verdict's members of the record to `details`.
 */
void conclude_step(struct attempt *attempt, struct monitor *monitor, struct buf *report,
                   struct buf *details);

#endif
