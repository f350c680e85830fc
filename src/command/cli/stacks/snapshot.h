/* One look at a step: its ranks, grouped by where they are. */
#ifndef IDR_CLI_STACKS_SNAPSHOT_H
#define IDR_CLI_STACKS_SNAPSHOT_H

#include "cli/stacks/answers.h"

struct stacks_format {
    bool json;
    bool all;         /* whole stacks */
    uint32_t seconds; /* of sampling; 0 for one look */
};

/*
 * Prints the groups of one step's answers, or sets them in `json`. The ranks that are missing
 * have exited, unless some nodes were not reached.
 */
void snapshot_print(cJSON *json, const struct answer *answers, size_t count,
                    struct stacks_format format, bool reached_all);

#endif
