/* What "idr-torch history" prints from sorted rows. Each returns false if memory runs out. */
#ifndef IDR_CLI_HISTORY_VIEWS_H
#define IDR_CLI_HISTORY_VIEWS_H

#include "cli/history/rows.h"

/*
 * runs.c: the story of each run, the oldest first. With `only_recent`, one line for each of the
 * last few.
 */
bool view_runs(const struct rows *rows, bool as_json, bool only_recent);

/* users.c: the users by the GPU hours that were idle or lost, the most first. */
bool view_users(const struct rows *rows, bool as_json);

/* nodes.c: the nodes that have had a fault, the worst first. It reorders the rows. */
bool view_nodes(struct rows *rows, bool as_json);

#endif
