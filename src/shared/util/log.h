/* All that we print. Each call makes one line of plain text, written in one piece. */
#ifndef IDR_UTIL_LOG_H
#define IDR_UTIL_LOG_H

#include <stdbool.h>

#include "util/buf.h"

enum log_level {
    LOG_ERROR,   /* to the user, always */
    LOG_NOTICE,  /* to the user, unless quiet */
    LOG_VERBOSE, /* to the user, with verbose */
    LOG_RECORD,  /* to Slurm's log: slurmd's on a node, and -v in srun */
};

typedef void log_outlet(const char *line);

/*
 * The user's outlet is standard error, and there is no other until this is called. NULL keeps one.
 */
void log_set_outlets(log_outlet *user, log_outlet *record);
void log_set_levels(bool quiet, bool verbose);

bool log_is_on(enum log_level level);

/* Safe after fork() and on any thread. */
void log_line(enum log_level level, const char *format, ...) PRINTF_LIKE(2, 3);

/* Logs each line of `text`, and frees it. */
void log_lines(enum log_level level, struct buf *text);

/* For a task that has printed why it is about to fail. Takes a moment. */
void log_linger(void);

#endif
