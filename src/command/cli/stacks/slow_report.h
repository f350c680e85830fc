/* What `stacks --for` prints about one step. */
#ifndef IDR_CLI_STACKS_SLOW_REPORT_H
#define IDR_CLI_STACKS_SLOW_REPORT_H

#include "cli/stacks/snapshot.h"

/* Prints lines, or sets members of `json`. Returns false if no rank has any samples. */
bool slow_report_print(cJSON *json, const struct answer *answers, size_t count,
                       struct stacks_format format);

#endif
