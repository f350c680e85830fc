/* What "idr-torch history" prints from sorted rows. Each returns false if memory runs out. */
#ifndef IDR_CLI_HISTORY_VIEWS_H
#define IDR_CLI_HISTORY_VIEWS_H

#include "cli/history/rows.h"

/* runs.c: the story of each run, the oldest first. */
bool view_runs(const struct rows *rows, bool as_json);

/* nodes.c: the nodes that have had a fault, the worst first. It reorders the rows. */
bool view_nodes(struct rows *rows, bool as_json);

#endif
