/* The files of report=. srun and the command write them as the user. */
#ifndef IDR_RUN_REPORT_FILE_H
#define IDR_RUN_REPORT_FILE_H

#include "config/settings.h"

/*
 * Fills in {job_id} and {user}, and makes the path absolute. `path` is PATH_MAX long. A relative
 * pattern starts at `folder`, or with NULL at the working folder.
 */
void report_file_locate(char *path, const char *pattern, uint32_t job_id, const char *folder);

/* Fails if a line cannot be appended there. It creates nothing. */
int report_file_check(const char *path, struct error *err);

/* Appends the line to both files, of which either may be "". A failure is a notice. */
void report_files_append(const char *users, const char *sites, const struct buf *line);

#endif
