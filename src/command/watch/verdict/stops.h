/*
 * What Slurm's signals and kills mean. Nobody can see who asked for one. It may be a person or the
 * end of the job, a warning, a nudge that the program ignores, or Slurm's reaction to a failure.
 */
#ifndef IDR_WATCH_VERDICT_STOPS_H
#define IDR_WATCH_VERDICT_STOPS_H

#include "watch/verdict/evidence.h"

/* The time of a printed line is known no better than this. */
#define STAMP_MS 200
/* Slurm sends SIGCONT first, but in a message of its own. The other may lead by less than this. */
#define LATE_SIGCONT_MS 1000

enum stop {
    STOP_NONE,
    STOP_SIGNAL, /* somebody has told the step to end */
    STOP_KILL,   /* Slurm has killed it, and no failure explains why */
};

void stops_add_signal(struct evidence *evidence, uint32_t number, int64_t now);

void stops_add_reception(struct evidence *evidence, uint32_t number, enum reception reception);

/* Whether the signal is one after which programs save: SIGTERM, SIGINT or a warning of Slurm's. */
bool stops_is_request(const struct evidence *evidence, uint32_t number);

/* Sets `stop_signals` and `slurm_killed`. */
void stops_find(struct evidence *evidence);

/* The last signal of `stop_signals` that can explain what happened at `time`, or 0. */
uint32_t stops_signal_before(const struct evidence *evidence, int64_t time);

/* These two need the ranks' states. The second gives 0 if Slurm sent nothing but reactions. */
enum stop stops_judge(const struct evidence *evidence);
uint32_t stops_last_signal(const struct evidence *evidence);

#endif
