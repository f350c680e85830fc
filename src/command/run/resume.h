/* The words of resume= on srun's command line. No shell ever reads them. */
#ifndef IDR_RUN_RESUME_H
#define IDR_RUN_RESUME_H

#include "config/settings.h"

/* Fails if words at the end of `program`, which ends with NULL, would never reach the training. */
int resume_check(char *const *program, struct error *err);

/*
 * Returns `words` with those of the setting behind them. It is for a process that is about to exec.
 */
char **resume_add_words(char *const *words, const char *setting, const char *path);

#endif
