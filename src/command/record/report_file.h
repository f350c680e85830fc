/* The files of report=. The command writes them as the user. */
#ifndef IDR_RECORD_REPORT_FILE_H
#define IDR_RECORD_REPORT_FILE_H

#include <stdbool.h>

/* Returns whether it is done with the line. After the last try it is, and a failure is a notice. */
bool report_file_append(const char *path, const char *line, bool is_last_try);

/* Waits at most this long. A file system with no locks gets its lines all the same. */
bool report_file_lock(int fd, int milliseconds);

#endif
