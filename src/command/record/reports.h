/* The one writer of records. Each file is written by a child with a deadline. */
#ifndef IDR_RECORD_REPORTS_H
#define IDR_RECORD_REPORTS_H

#include "base/json.h"
#include "config/settings.h"

/* Returns an object that names each file in which this step's records belong. */
cJSON *reports_locate(const struct settings *settings, uint32_t job_id);

enum report_try {
    REPORT_TRY_EARLY, /* there will be another, so a failure is not worth a line */
    REPORT_TRY_LAST,
    REPORT_TRY_HURRIED, /* the last, and srun waits for it */
};

/*
 * Appends the record to those files, and takes out of `files` each that it is done with. Returns
 * false if a file system has not answered.
 */
bool reports_write(cJSON *files, const cJSON *record, enum report_try try);

/* For a caller that has already said that the state folder cannot be written. */
void reports_keep_quiet_about_state_folder(void);

#endif
