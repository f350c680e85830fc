/* The command of notify=. It runs beside us, and nothing that it does can harm the step. */
#ifndef IDR_RECORD_NOTIFY_H
#define IDR_RECORD_NOTIFY_H

#include "record/record.h"

/* Starts the command, unless it is "". `record` is its standard input, and may be "". */
void notify_start(const char *command, const char *event, const char *text, const char *record);

/* The same for an attempt that has ended. `line` is what we have said of it, and may be "". */
void notify_of_attempt(const char *command, const struct record *record, const char *line);

/* Waits for the commands that still run, since the job's end would kill them. */
void notify_finish(void);

#endif
