/* The ordered table of rules. docs/architecture.md has a paragraph on each. */
#ifndef IDR_WATCH_VERDICT_RULES_H
#define IDR_WATCH_VERDICT_RULES_H

#include "watch/verdict/verdict.h"

/* Lets the first rule that fits fill in the verdict. */
void rules_apply(struct verdict *verdict);

/* Whether a rank's error, which we do not know, may well be that of a victim. */
bool rules_doubt_error(const struct rank *rank);

#endif
