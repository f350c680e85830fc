/* The stacks that the nodes sent, grouped and printed. */
#ifndef IDR_CLI_STACKS_REPORT_H
#define IDR_CLI_STACKS_REPORT_H

#include "util/buf.h"

struct stacks_format {
    bool json;
    bool all; /* whole stacks */
};

/* `output` is what stacks_on_node() printed, and is edited. Returns how many ranks it held. */
size_t stacks_report(char *output, const char *job, struct stacks_format format);

#endif
