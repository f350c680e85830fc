/*
 * The controller's one loop. It hears srun, the nodes, the signals and the script's end, and turns
 * them into facts. It also runs while the controller waits for a child, such as a call of Slurm.
 */
#ifndef IDR_RUN_LOOP_H
#define IDR_RUN_LOOP_H

#include "run/controller.h"

/* Call one of these first. `words` is srun's command line, and `srun` has brought the brief. */
void loop_open_run(struct controller *c, char **words);
void loop_open_step(struct controller *c, const struct channel *srun);

/* Returns after this long, or as soon as the situation has changed. */
void loop_pause(struct controller *c, int milliseconds);

/* These carry out the decisions of the same names. */
void loop_launch(struct controller *c);
void loop_interrupt(struct controller *c);
void loop_conclude(struct controller *c);
void loop_end_script(struct controller *c);

/* Has the nodes carry out actions such as ACTION_SIGNAL. */
void loop_send(struct controller *c, unsigned actions);

/* Lets srun exit with this code. Returns false if it has yet to tell us of the step's end. */
bool loop_release_srun(int code);

#endif
