/* srun's process: our child in a run, and our parent for a plain step. */
#ifndef IDR_RUN_CHILD_H
#define IDR_RUN_CHILD_H

#include <signal.h>

#include "link/channel.h"
#include "proto/attempt.h"

struct resumption {
    const char *checkpoint; /* "" if there is none */
    const char *words;      /* of resume= */
};

/*
 * Call one of these first. `words` is srun's command line, and `mask` the signals that it had
 * blocked.
 */
void child_init(const char *path, char **words, const sigset_t *mask);
void child_adopt_parent(void);

/* Starts srun, with `input` as its standard input unless that is -1. Returns its channel. */
struct channel child_start(const struct attempt_plan *plan, int input,
                           struct resumption resumption);

/* Whether the terminal signals srun together with us. */
bool child_shares_terminal(void);

/* Does nothing once srun has gone. */
void child_signal(int number);

/* Returns true once srun has exited, or could not be started, and then gives its exit code. */
bool child_has_exited(int *code);

#endif
