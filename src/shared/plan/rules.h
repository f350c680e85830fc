/* Checked rules, in the order that they apply, and the form in which srun sends them. */
#ifndef IDR_PLAN_RULES_H
#define IDR_PLAN_RULES_H

#include "util/buf.h"

/* The name starts with SLURM so that it travels under --export=NONE. Tasks never see it. */
#define RULES_VARIABLE "SLURM_IDR_TORCH_RULES"

enum rule_op {
    RULE_SET = '=',
    RULE_DEFAULT = '?',
    RULE_PREPEND = '^',
    RULE_MIRROR = '*', /* copies the plan's variables, with `name` as a prefix */
};

struct rule {
    const char *name;
    enum rule_op op;
    const char *template;
    const char *origin; /* "PROFILE:LINE", or "" for a built-in rule */
};

/* Start from {0}. */
struct rules {
    struct rule *items;
    size_t count;
    size_t bytes; /* when encoded */
};

/* Checks the rule and the limits, and keeps a copy. */
int rules_add(struct rules *rules, const struct rule *rule, struct error *err);
bool rules_assign(const struct rules *rules, const char *name);

/* What a variable becomes, from `value` or NULL, by those rules that give it a fixed text. */
const char *rules_fixed_value(const struct rules *rules, const char *name, const char *value);

void rules_remove(struct rules *rules, size_t index);
void rules_free(struct rules *rules);

void rules_encode(struct buf *out, const struct rules *rules);
int rules_decode(struct rules *rules, const char *text, struct error *err);

#endif
