/*
 * Where report= points. The plugin checks that before anything is queued, and the command writes.
 */
#ifndef IDR_CONFIG_REPORT_PATH_H
#define IDR_CONFIG_REPORT_PATH_H

#include "config/settings.h"

/*
 * Fills in {job_id} and {user}, and makes the path absolute. `path` is PATH_MAX long. A relative
 * pattern starts at `folder`, or with NULL at the working folder.
 */
void report_path_locate(char *path, const char *pattern, uint32_t job_id, const char *folder);
void report_path_locate_users(char *path, const struct settings *settings, uint32_t job_id);

/* Fails if a line cannot be appended there. It creates nothing. */
int report_path_check(const char *path, struct error *err);

#endif
