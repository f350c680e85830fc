/* One job, as `status` tells of it. */
#ifndef IDR_CLI_STATUS_JOB_STATE_H
#define IDR_CLI_STATUS_JOB_STATE_H

#include "base/json.h"
#include "cli/inquiry.h"

struct status_request {
    const char *cluster;
    const char *config; /* as scontrol shows it */
    const char *step;   /* "" for all */
    bool is_brief;      /* other jobs share the screen */
};

/*
 * Asks Slurm, the job's journal and its nodes. Appends the lines for people, and one JSON object.
 */
int job_state_write(struct buf *lines, cJSON *json, const struct listed_job *listed,
                    const struct status_request *request, struct error *err);

#endif
