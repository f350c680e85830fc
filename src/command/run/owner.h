/* Who a run's controller is, as the job's other runs see it in the journal. */
#ifndef IDR_RUN_OWNER_H
#define IDR_RUN_OWNER_H

#include <stdbool.h>
#include <sys/types.h>

#include "util/limits.h"

struct owner {
    char host[HOST_SIZE];
    pid_t pid;
};

struct owner owner_find_self(void);

/* For a process on this host. */
bool owner_lives(pid_t pid);

#endif
