/* The files that records are appended to. The command writes them as the user. */
#ifndef IDR_RECORD_REPORT_FILE_H
#define IDR_RECORD_REPORT_FILE_H

#include <stdbool.h>

#include "util/error.h"

enum report_kind {
    REPORT_OF_USER, /* the user's report= */
    REPORT_OF_SITE, /* the site's report=, in a folder that other users can write to */
    REPORT_KEPT,    /* in the user's state folder, where every watched step has its records */
    REPORT_KINDS
};

/* It may block for as long as the file system does. On failure `err` has the cause alone. */
int report_file_append(enum report_kind kind, const char *path, const char *line,
                       struct error *err);

/* Waits at most this long. A file system with no locks gets its lines all the same. */
bool report_file_lock(int fd, int milliseconds);

#endif
