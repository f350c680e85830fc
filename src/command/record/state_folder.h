/* The user's state folder, which has the journals of jobs, and the user's own records. */
#ifndef IDR_RECORD_STATE_FOLDER_H
#define IDR_RECORD_STATE_FOLDER_H

#include <limits.h>

/* Writes the path of one of our folders in it, such as "records". It touches no file. */
void state_folder_locate(char path[PATH_MAX], const char *name);

/*
 * Makes the folder of that file, and removes the files in it that are over 90 days old. Returns 0,
 * or the errno that says why there is no such folder.
 */
int state_folder_prepare(const char *file);

#endif
