/* Lines for the user. */
#ifndef IDR_UTIL_LOG_H
#define IDR_UTIL_LOG_H

/* Writes one prefixed line to standard error, in one piece. Safe after fork() and on any thread. */
void say(const char *line);

/* For a task that is about to fail. Takes a moment. */
void say_last(const char *line);

#endif
