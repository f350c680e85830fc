/* The part that each rank has played in a step's end, before anyone is blamed. */
#ifndef IDR_WATCH_VERDICT_ROLES_H
#define IDR_WATCH_VERDICT_ROLES_H

#include "watch/verdict/history.h"

enum role {
    ROLE_FINISHED,  /* with exit 0 */
    ROLE_CANCELLED, /* it ended because Slurm told it to */
    ROLE_STILL_RAN, /* when the step was ended */
    ROLE_RAISED,    /* the same, but its last output was an error of its own */
    ROLE_FOLLOWED,  /* its error says that the trouble is another rank's */
    ROLE_FAILED,    /* with an error of its own, or a crash */
    ROLE_SILENT,    /* with an exit code, and no error that we could read */
    ROLE_CULPRIT,
    ROLES
};

#define ROLE_BIT(role) (1U << (role))

struct roles {
    uint8_t *of; /* one for each event */
    size_t counts[ROLES];
    int64_t first_failure; /* when the first task failed; 0 if none did */
    int64_t slurm_killed;  /* when Slurm began to kill the whole step; 0 if it did not */
};

/* Returns false if memory runs out. */
bool roles_assign(struct roles *roles, const struct history *history);
void roles_set(struct roles *roles, size_t event, enum role role);
void roles_free(struct roles *roles);

/* The signal with which the task crashed, also where a shell made an exit code of it; or 0. */
int event_crash_signal(const struct event *event);

#endif
