/* Whose step it is. These stay the same for all the attempts of a run. */
#ifndef IDR_RECORD_LABELS_H
#define IDR_RECORD_LABELS_H

#include <limits.h>
#include <stdint.h>

#include "util/limits.h"

#define LABEL_SIZE 256

struct labels {
    uint32_t job_id;
    char user[LABEL_SIZE];
    char job_name[LABEL_SIZE];
    char partition[LABEL_SIZE];
    char command[COMMAND_NAME_SIZE];
    char folder[PATH_MAX]; /* srun's working folder */
    char log[PATH_MAX];    /* the file that srun's messages go to, or "" */
};

/* `env` is srun's. It has the job's name and partition by the time that srun launches. */
void labels_read(struct labels *labels, uint32_t job_id, const char *command, char *const *env);

#endif
