/* The variables that a task gets without any profile, and when each of them applies. */
#ifndef IDR_PLAN_BUILTIN_H
#define IDR_PLAN_BUILTIN_H

#include "plan/facts.h"
#include "plan/rules.h"

#define NODELIST_VARIABLE "IDR_TORCH_NODELIST"

/* Built-in rule `index`, or NULL past the last. */
const struct rule *builtin_rule(size_t index);

/* Whether a task with these facts gets that rule, which must exist. */
bool builtin_applies(size_t index, const struct facts *facts);

#endif
