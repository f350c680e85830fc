/* From facts and rules to variables. The plugin applies a plan and the command explains it. */
#ifndef IDR_PLAN_PLAN_H
#define IDR_PLAN_PLAN_H

#include "plan/facts.h"
#include "plan/rules.h"

enum plan_action {
    PLAN_UNSET,
    PLAN_SET,
    PLAN_PREPEND,
    PLAN_KEEP,    /* a ?= rule met the user's value */
    PLAN_RESTORE, /* a search path without an enclosing step's part */
};

struct plan_item {
    char *name;
    char *value; /* NULL with PLAN_UNSET */
    enum plan_action action;
    size_t prepended;        /* with PLAN_PREPEND: how many leading bytes are ours */
    const struct rule *rule; /* the origin; NULL for a leftover and for the marker */
};

struct plan {
    struct plan_item *items;
    size_t count;
    size_t bytes;
};

enum plan_scope {
    PLAN_FRESH,    /* undo what an enclosing step set, then the built-in rules and the profiles */
    PLAN_ON_TOP,   /* the same, undoing nothing */
    PLAN_PROFILES, /* the profiles alone */
    PLAN_SEARCH_PATHS, /* undo, then only the ^= rules: for a program that starts ranks elsewhere */
};

/* The plan points into `rules`. Free it after a failure too. */
int plan_make(struct plan *plan, const struct facts *facts, const struct rules *rules,
              enum plan_scope scope, struct error *err);

/* Unsets what the marker in `env` records. Search paths stay, since they name no rank. */
int plan_clear(struct plan *plan, char *const *env, struct error *err);

/* Changes this process's environment. */
int plan_export(const struct plan *plan, struct error *err);
void plan_free(struct plan *plan);

const struct plan_item *plan_find(const struct plan *plan, const char *name);

#endif
