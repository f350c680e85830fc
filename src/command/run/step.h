/* Follows one attempt's step through the monitor, and keeps the situation up to date. */
#ifndef IDR_RUN_STEP_H
#define IDR_RUN_STEP_H

#include "run/controller.h"

/* srun is about to start, or has started us. */
void step_expect(struct controller *c);

/* srun has made the step that `c->step.brief` describes. */
void step_begin(struct controller *c);

/* The start-up has succeeded. The caller names the evidence's nodes between these two. */
bool step_open_monitor(struct controller *c, const struct step_watch *watch);
void step_note_nodes(struct controller *c);

/*
 * Gives the monitor an event. Returns its actions; the caller carries out those for the nodes and
 * for srun.
 */
unsigned step_handle(struct controller *c, const struct event *event);

/* Each ends the attempt: with a verdict, after a failed start-up, or with no word from srun. */
void step_conclude(struct controller *c, int slurm_code, int64_t asked);
void step_conclude_startup(struct controller *c, const struct step_end *end);
void step_conclude_without_srun(struct controller *c, int code);

/* Call it when the nodes are sent ACTION_ASK_HANDLERS. */
void step_expect_handlers(struct controller *c);

/* For a finding of the controller's own, while the step has its monitor. Frees `text`. */
void step_tell_finding(struct controller *c, const char *kind, struct buf *text);

#endif
