/* Which ranks are to blame for a step in which some have failed. */
#ifndef IDR_WATCH_VERDICT_BLAME_H
#define IDR_WATCH_VERDICT_BLAME_H

#include "watch/verdict/verdict.h"

/* Sets the finding, the witness and the culprits' roles. */
void blame_ranks(struct verdict *verdict);

/* The event with one of `roles` whose trouble began first, or NULL. */
const struct event *blame_earliest(const struct verdict *verdict, unsigned roles);

/* Makes culprits of all ranks that have this role. */
void blame_role(struct verdict *verdict, enum role role);

#endif
