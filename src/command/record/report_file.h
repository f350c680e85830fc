/* The files of report=. The command writes them as the user. */
#ifndef IDR_RECORD_REPORT_FILE_H
#define IDR_RECORD_REPORT_FILE_H

#include "config/settings.h"

/* Appends the line to both files, of which either may be "". A failure is a notice. */
void report_files_append(const char *users, const char *sites, const struct buf *line);

#endif
