/* The command of notify=. It runs beside us, and nothing that it does can harm the step. */
#ifndef IDR_RECORD_NOTIFY_H
#define IDR_RECORD_NOTIFY_H

#include "record/record.h"

/* Starts the command, unless it is "". `record` is its standard input, and may be NULL. */
void notify_start(const char *command, const char *event, const char *text, const cJSON *record);

/*
 * The event that an attempt's end is: "restart", "requeue", "cancelled", "failed" or "completed".
 */
const char *notify_find_event(const struct record *record);

/* Starts the command for that event. `line` is what we have said of the attempt, and may be "". */
void notify_of_attempt(const char *command, const struct record *record, const char *line);

/* Call it a few times a second while it returns true, which is while some command runs. */
bool notify_work(void);

/* For a fork of the caller, whose children those commands are not. */
void notify_forget(void);

/* Waits for the commands that still run, since the job's end would kill them. */
void notify_finish(void);

#endif
