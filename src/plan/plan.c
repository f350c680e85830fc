#include "plan/plan.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "plan/marker.h"
#include "plan/template.h"
#include "util/env.h"
#include "util/text.h"

/* A forged marker may cost this many look-ups and no more. */
#define MARKS_MAX 2048

static const struct rule builtin[] = {
    {"RANK", RULE_SET, "{rank}", ""},
    {"WORLD_SIZE", RULE_SET, "{world_size}", ""},
    {"LOCAL_RANK", RULE_SET, "{local_rank}", ""},
    {"LOCAL_WORLD_SIZE", RULE_SET, "{local_world_size}", ""},
    {"GROUP_RANK", RULE_SET, "{node_rank}", ""},
    {"NODE_RANK", RULE_SET, "{node_rank}", ""},
    {"GROUP_WORLD_SIZE", RULE_SET, "{num_nodes}", ""},
    {"MASTER_ADDR", RULE_SET, "{master_addr}", ""},
    {"MASTER_PORT", RULE_SET, "{master_port}", ""},
    {"PET_NNODES", RULE_SET, "{world_size}", ""},
    {"PET_NODE_RANK", RULE_SET, "{rank}", ""},
    {"PET_MASTER_ADDR", RULE_SET, "{master_addr}", ""},
    {"PET_MASTER_PORT", RULE_SET, "{master_port}", ""},
    {NODELIST_VARIABLE, RULE_SET, "{nodelist}", ""},
    {"IDR_TORCH_IS_MASTER", RULE_SET, "{is_master}", ""},
    {"IDR_TORCH_HOSTNAME", RULE_SET, "{hostname}", ""},
    {"IDR_TORCH_CPUS", RULE_SET, "{cpus}", ""},
    {"IDR_TORCH_GPU_IDS", RULE_SET, "{gpu_ids}", ""},
    {"IDR_TORCH_DEVICE", RULE_SET, "{device}", ""},
    {"GLOO_SOCKET_IFNAME", RULE_DEFAULT, "{gloo_interface}", ""},
    {"NCCL_SOCKET_IFNAME", RULE_DEFAULT, "{interface}", ""},
};

const struct rule *plan_builtin(size_t index)
{
    return index < COUNT_OF(builtin) ? &builtin[index] : NULL;
}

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

    return item ? item->value : env_get(env, name);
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
    return items[plan->count].name ? &items[plan->count++] : NULL;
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
    change.value = value ? strdup(value) : NULL;
    free(item->value);
    *item = change;
    return value && !item->value ? error_set(err, "out of memory") : 0;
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
    /* The element goes with one of the colons beside it. */
    start -= value[start + len] == '\0';
    buf_add(&rest, value, start);
    buf_puts(&rest, value + start + len + 1);
    int rc = buf_check(&rest, err);
    if (rc == 0)
        rc = put(plan, mark->name, rest.data, (struct plan_item){.action = PLAN_RESTORE}, err);
    buf_free(&rest);
    return rc;
}

static int undo_enclosing_step(struct plan *plan, char *const *env, struct error *err)
{
    const char *at = env_get(env, MARKER_VARIABLE);
    struct mark mark;

    for (int i = 0; i < MARKS_MAX && marker_next(&at, &mark); i++)
        if (undo_mark(plan, env, &mark, err) < 0)
            return -1;
    return 0;
}

/* Puts `value` before the present one. A value that is all ours stays all ours. */
static void prepend(struct buf *value, const char *present, const struct plan_item *earlier,
                    struct plan_item *change)
{
    change->action = earlier && earlier->action == PLAN_SET ? PLAN_SET : PLAN_PREPEND;
    change->prepended = value->len;
    if (earlier && earlier->action == PLAN_PREPEND)
        change->prepended += 1 + earlier->prepended;
    if (present && *present)
        buf_printf(value, ":%s", present);
}

static int apply_rule(struct plan *plan, const struct facts *facts, const struct rule *rule,
                      struct buf *value, struct error *err)
{
    const struct plan_item *earlier = plan_find(plan, rule->name);
    const char *present = current(plan, facts->env, rule->name);
    struct plan_item change = {.action = PLAN_SET, .rule = rule};

    if (rule->op == RULE_DEFAULT && present) {
        change.action = PLAN_KEEP;
        return earlier ? 0 : put(plan, rule->name, present, change, err);
    }
    buf_truncate(value, 0);
    bool known = template_render(value, rule->template, facts);
    /* A long node list is no fault of the user's, and fails no step. */
    if (known && !env_fits(rule->name, value->len) && template_uses(rule->template, "nodelist"))
        known = false;
    if (!known) {
        /* We own a built-in variable, so a stale value must not pass for ours. */
        change.action = PLAN_UNSET;
        return rule->op == RULE_SET && !*rule->origin ? put(plan, rule->name, NULL, change, err)
                                                      : 0;
    }
    if (rule->op == RULE_PREPEND && !value->len)
        return 0; /* an empty element would put the working folder on the path */
    if (rule->op == RULE_PREPEND)
        prepend(value, present, earlier, &change);
    return buf_check(value, err) < 0 ? -1 : put(plan, rule->name, buf_text(value), change, err);
}

static int apply_mirror(struct plan *plan, const struct rule *rule, struct error *err)
{
    size_t count = plan->count;
    char name[2 * VARIABLE_NAME_SIZE];

    for (size_t i = 0; i < count; i++) {
        const struct plan_item item = plan->items[i];
        /* A search path would replace the container's own. */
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

static int apply_rules(struct plan *plan, const struct facts *facts, const struct rule *rules,
                       size_t count, struct error *err)
{
    struct buf value = {0};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < count; i++)
        if (rules[i].op != RULE_MIRROR)
            rc = apply_rule(plan, facts, &rules[i], &value, err);
    /* Copies come last, so that the order of profiles does not matter to them. */
    for (size_t i = 0; rc == 0 && i < count; i++)
        if (rules[i].op == RULE_MIRROR)
            rc = apply_mirror(plan, &rules[i], err);
    buf_free(&value);
    return rc;
}

static int add_marker(struct plan *plan, const struct facts *facts, enum plan_scope scope,
                      struct error *err)
{
    const char *earlier = scope == PLAN_FRESH ? NULL : env_get(facts->env, MARKER_VARIABLE);
    struct buf marker = {0};

    marker_start(&marker, facts->job_id, facts->step_id, facts->world.port_count);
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

int plan_make(struct plan *plan, const struct facts *facts, const struct rules *rules,
              enum plan_scope scope, struct error *err)
{
    *plan = (struct plan){0};
    if (scope == PLAN_FRESH && undo_enclosing_step(plan, facts->env, err) < 0)
        return -1;
    if (scope != PLAN_PROFILES && apply_rules(plan, facts, builtin, COUNT_OF(builtin), err) < 0)
        return -1;
    if (apply_rules(plan, facts, rules->items, rules->count, err) < 0)
        return -1;
    return add_marker(plan, facts, scope, err);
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
