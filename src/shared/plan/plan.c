#include "plan/plan.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "plan/builtin.h"
#include "plan/marker.h"
#include "plan/template.h"
#include "util/env.h"
#include "util/text.h"

/* A forged marker may cost this many look-ups and no more. */
#define MARKS_MAX 2048

const struct plan_item *plan_find(const struct plan *plan, const char *name)
{
    for (size_t i = 0; i < plan->count; i++)
        if (strcmp(plan->items[i].name, name) == 0)
            return &plan->items[i];
    return NULL;
}

/* The value that the task would have if the plan ended here. */
static const char *current(const struct plan *plan, char *const *env, const char *name)
{
    const struct plan_item *item = plan_find(plan, name);

    if (item)
        return item->value;
    return env_get(env, name);
}

static struct plan_item *find_or_add(struct plan *plan, const char *name)
{
    const struct plan_item *found = plan_find(plan, name);

    if (found)
        return &plan->items[found - plan->items];
    struct plan_item *items = array_grow(plan->items, plan->count, sizeof *items);
    if (!items)
        return NULL;
    plan->items = items;
    items[plan->count] = (struct plan_item){.name = strdup(name)};
    if (items[plan->count].name)
        return &items[plan->count++];
    return NULL;
}

/* Records `change` with copies of `name` and `value`, in place of an earlier one. */
static int put(struct plan *plan, const char *name, const char *value, struct plan_item change,
               struct error *err)
{
    size_t len = value ? strlen(value) : 0;
    struct plan_item *item = find_or_add(plan, name);

    if (!item)
        return error_set(err, "out of memory");
    plan->bytes += len - (item->value ? strlen(item->value) : 0);
    if (!env_fits(name, len) || plan->bytes > PLAN_BYTES_MAX)
        return error_set(
            err, "%s passes the limit of 128 KiB a variable or 1 MiB in all; shorten it", name);
    change.name = item->name;
    if (value)
        change.value = strdup(value);
    else
        change.value = NULL;
    free(item->value);
    *item = change;
    if (value && !item->value)
        return error_set(err, "out of memory");
    return 0;
}

static int undo_mark(struct plan *plan, char *const *env, const struct mark *mark,
                     struct error *err)
{
    const char *value = current(plan, env, mark->name);
    struct buf rest = {0};
    size_t start;
    size_t len;

    if (!mark_locate(mark, value, &start, &len))
        return 0;
    if (len == strlen(value))
        return put(plan, mark->name, NULL, (struct plan_item){.action = PLAN_UNSET}, err);
    /* Removing an element of a search path also removes one of the colons beside it. */
    start -= value[start + len] == '\0';
    buf_add(&rest, value, start);
    buf_puts(&rest, value + start + len + 1);
    int rc = buf_check(&rest, err);
    if (rc == 0)
        rc = put(plan, mark->name, rest.data, (struct plan_item){.action = PLAN_RESTORE}, err);
    buf_free(&rest);
    return rc;
}

/* With `kept`, marks of search paths go there and are not undone. */
static int undo_enclosing_step(struct plan *plan, char *const *env, struct buf *kept,
                               struct error *err)
{
    const char *at = env_get(env, MARKER_VARIABLE);
    struct mark mark;

    for (int i = 0; i < MARKS_MAX && marker_next(&at, &mark); i++) {
        if (kept && mark.element)
            marker_add_mark(kept, &mark);
        else if (undo_mark(plan, env, &mark, err) < 0)
            return -1;
    }
    return 0;
}

/*
 * This variable is inherited where a worker of torchrun has submitted the job. With it, rank 0
 * would wait for that torchrun's store.
 */
static int undo_enclosing_agent(struct plan *plan, char *const *env, struct error *err)
{
    static const char *const names[] = {"TORCHELASTIC_USE_AGENT_STORE", "TORCHELASTIC_RUN_ID"};

    for (size_t i = 0; env_get(env, names[0]) && i < COUNT_OF(names); i++)
        if (put(plan, names[i], NULL, (struct plan_item){.action = PLAN_UNSET}, err) < 0)
            return -1;
    return 0;
}

/*
 * Puts `value` before the present one. If we have set the whole variable, it still counts as set
 * by us, and not as prepended.
 */
static void prepend(struct buf *value, const char *present, const struct plan_item *earlier,
                    struct plan_item *change)
{
    if (earlier && earlier->action == PLAN_SET)
        change->action = PLAN_SET;
    else
        change->action = PLAN_PREPEND;
    change->prepended = value->len;
    if (earlier && earlier->action == PLAN_PREPEND)
        change->prepended += 1 + earlier->prepended;
    if (present && *present)
        buf_printf(value, ":%s", present);
}

static int apply_rule(struct plan *plan, char *const *env, const struct facts *facts,
                      const struct rule *rule, struct buf *value, struct error *err)
{
    const struct plan_item *earlier = plan_find(plan, rule->name);
    const char *present = current(plan, env, rule->name);
    struct plan_item change = {.action = PLAN_SET, .rule = rule};

    if (rule->op == RULE_DEFAULT && present) {
        change.action = PLAN_KEEP;
        if (earlier)
            return 0;
        return put(plan, rule->name, present, change, err);
    }
    buf_truncate(value, 0);
    bool known = template_render(value, rule->template, facts);
    /* A long node list is no fault of the user's, and fails no step. */
    if (known && !env_fits(rule->name, value->len) && template_uses(rule->template, "nodelist"))
        known = false;
    if (!known) {
        /*
         * A built-in variable with no value here is unset, or the program would take an inherited
         * value for ours.
         */
        change.action = PLAN_UNSET;
        if (rule->op == RULE_SET && !*rule->origin)
            return put(plan, rule->name, NULL, change, err);
        return 0;
    }
    if (rule->op == RULE_PREPEND && !value->len)
        return 0; /* an empty element would put the working folder on the path */
    if (rule->op == RULE_PREPEND)
        prepend(value, present, earlier, &change);
    if (buf_check(value, err) < 0)
        return -1;
    return put(plan, rule->name, buf_text(value), change, err);
}

static int apply_mirror(struct plan *plan, const struct rule *rule, struct error *err)
{
    size_t count = plan->count;
    char name[2 * VARIABLE_NAME_SIZE];

    for (size_t i = 0; i < count; i++) {
        const struct plan_item item = plan->items[i];
        /* Search paths are not copied, since the copy would replace the container's own. */
        if ((item.action != PLAN_SET && item.action != PLAN_KEEP) ||
            (item.rule && item.rule->op == RULE_MIRROR) || text_starts_with(item.name, rule->name))
            continue;
        snprintf(name, sizeof name, "%s%s", rule->name, item.name);
        if (env_fits(name, strlen(item.value)) &&
            put(plan, name, item.value, (struct plan_item){.action = PLAN_SET, .rule = rule}, err) <
                0)
            return -1;
    }
    return 0;
}

static bool chooses_gpus(const char *name)
{
    for (const char *const *variable = gpu_variables; *variable; variable++)
        if (strcmp(*variable, name) == 0)
            return true;
    return false;
}

/* Rules that choose GPUs draw on `given`, and all others on `facts`, which may be their result. */
static int apply_rules(struct plan *plan, const struct facts *given, const struct facts *facts,
                       const struct rules *rules, enum plan_scope scope, struct error *err)
{
    bool with_builtin = scope == PLAN_FRESH || scope == PLAN_ON_TOP;
    bool paths_only = scope == PLAN_SEARCH_PATHS;
    struct buf value = {0};
    int rc = 0;

    for (size_t i = 0; rc == 0 && builtin_rule(i); i++) {
        const struct rule *rule = builtin_rule(i);
        bool follows_gpus = facts != given && (template_uses(rule->template, "device") ||
                                               template_uses(rule->template, "gpu_ids"));
        if ((with_builtin || follows_gpus) && builtin_applies(i, facts))
            rc = apply_rule(plan, given->env, facts, rule, &value, err);
    }
    for (size_t i = 0; rc == 0 && i < rules->count; i++) {
        const struct rule *rule = &rules->items[i];
        if (rule->op == RULE_MIRROR || (paths_only && rule->op != RULE_PREPEND))
            continue;
        const struct facts *known = chooses_gpus(rule->name) ? given : facts;
        rc = apply_rule(plan, given->env, known, rule, &value, err);
    }
    /* Copies come last, so that the order of profiles does not matter to them. */
    for (size_t i = 0; rc == 0 && !paths_only && i < rules->count; i++)
        if (rules->items[i].op == RULE_MIRROR)
            rc = apply_mirror(plan, &rules->items[i], err);
    buf_free(&value);
    return rc;
}

static int add_marker(struct plan *plan, const struct facts *facts, enum plan_scope scope,
                      struct error *err)
{
    bool on_top = scope == PLAN_ON_TOP || scope == PLAN_PROFILES;
    const char *earlier = on_top ? env_get(facts->env, MARKER_VARIABLE) : NULL;
    struct buf marker = {0};

    marker_start(&marker, facts->job_id, facts->step_id,
                 scope == PLAN_SEARCH_PATHS ? 0 : facts->world.port_count);
    marker_add_settings(&marker, text_or_empty(facts->settings));
    for (size_t i = 0; i < plan->count; i++) {
        const struct plan_item *item = &plan->items[i];
        const char *origin = item->rule ? item->rule->origin : "";
        if (item->action == PLAN_SET)
            marker_add_value(&marker, item->name, item->value, origin);
        if (item->action == PLAN_PREPEND)
            marker_add_elements(&marker, item->name, item->value, item->prepended, origin);
    }
    /* The newest marks stand first, which is the order to undo them in. */
    if (earlier)
        buf_puts(&marker, earlier + strcspn(earlier, ";"));
    int rc = buf_check(&marker, err);
    if (rc == 0)
        rc = put(plan, MARKER_VARIABLE, marker.data, (struct plan_item){.action = PLAN_SET}, err);
    buf_free(&marker);
    return rc;
}

static int make(struct plan *plan, const struct facts *given, const struct facts *facts,
                const struct rules *rules, enum plan_scope scope, struct error *err)
{
    *plan = (struct plan){0};
    if ((scope == PLAN_FRESH || scope == PLAN_SEARCH_PATHS) &&
        undo_enclosing_step(plan, given->env, NULL, err) < 0)
        return -1;
    if (scope == PLAN_FRESH && undo_enclosing_agent(plan, given->env, err) < 0)
        return -1;
    if (apply_rules(plan, given, facts, rules, scope, err) < 0)
        return -1;
    return add_marker(plan, given, scope, err);
}

/* Plans again for the GPUs that the plan's own variables leave the task. */
static int follow_gpus(struct plan *plan, const struct facts *given, const struct rules *rules,
                       enum plan_scope scope, struct error *err)
{
    struct facts facts = *given;
    struct buf strings = {0};
    char id[GPU_ID_SIZE];

    for (const char *const *name = gpu_variables; *name; name++)
        if (current(plan, given->env, *name))
            buf_printf(&strings, "%s=%s%c", *name, current(plan, given->env, *name), '\0');
    char **env = env_in_front(given->env, &strings);
    int rc = env ? 0 : error_set(err, "out of memory");
    if (env) {
        facts.env = env;
        facts.gpus = gpus_read(env, &given->gpus);
        gpus_get_id(id, sizeof id, &given->gpus, given->gpu_position);
        int kept = gpus_find(&facts.gpus, id);
        facts.gpu_position = 0;
        if (kept >= 0)
            facts.gpu_position = (uint32_t)kept;
        else if (facts.gpus.count)
            facts.gpu_position = facts.local_rank % facts.gpus.count;
        plan_free(plan);
        rc = make(plan, given, &facts, rules, scope, err);
    }
    free(env);
    buf_free(&strings);
    return rc;
}

int plan_make(struct plan *plan, const struct facts *facts, const struct rules *rules,
              enum plan_scope scope, struct error *err)
{
    if (make(plan, facts, facts, rules, scope, err) < 0)
        return -1;
    for (size_t i = 0; i < plan->count; i++)
        if (plan->items[i].action == PLAN_SET && chooses_gpus(plan->items[i].name))
            return follow_gpus(plan, facts, rules, scope, err);
    return 0;
}

int plan_clear(struct plan *plan, char *const *env, struct error *err)
{
    struct buf marker = {0};

    *plan = (struct plan){0};
    if (!env_get(env, MARKER_VARIABLE))
        return 0;
    marker_start(&marker, 0, 0, 0);
    size_t bare = marker.len;
    int rc = undo_enclosing_step(plan, env, &marker, err);
    bool keep = marker.len > bare && !marker.failed;
    if (rc == 0)
        rc = put(plan, MARKER_VARIABLE, keep ? marker.data : NULL,
                 (struct plan_item){.action = keep ? PLAN_SET : PLAN_UNSET}, err);
    buf_free(&marker);
    return rc;
}

int plan_export(const struct plan *plan, struct error *err)
{
    for (size_t i = 0; i < plan->count; i++) {
        const struct plan_item *item = &plan->items[i];
        if ((item->value ? setenv(item->name, item->value, 1) : unsetenv(item->name)) < 0)
            return error_set(err, "out of memory");
    }
    return 0;
}

void plan_free(struct plan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        free(plan->items[i].name);
        free(plan->items[i].value);
    }
    free(plan->items);
    *plan = (struct plan){0};
}
