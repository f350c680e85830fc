#include "plan/rules.h"

#include <stdlib.h>
#include <string.h>

#include "plan/marker.h"
#include "plan/template.h"
#include "util/text.h"

#define ORIGIN_MAX (PROFILE_NAME_SIZE + 8)

static int check(const struct rule *rule, struct error *err)
{
    if (!text_made_of(rule->name, TEXT_ALNUM "_") || strspn(rule->name, TEXT_DIGITS) ||
        strlen(rule->name) >= VARIABLE_NAME_SIZE)
        return error_set(err,
                         "'%.64s' is not a variable name; use up to %d letters, digits and _, "
                         "with no digit first",
                         rule->name, VARIABLE_NAME_SIZE - 1);
    if (strcmp(rule->name, MARKER_VARIABLE) == 0 || text_starts_with(rule->name, "SLURM_IDR_TORCH"))
        return error_set(err, "'%s' is reserved for the plugin; choose another name", rule->name);
    return template_check(rule->template, err);
}

int rules_add(struct rules *rules, const struct rule *rule, struct error *err)
{
    size_t name_size = strlen(rule->name) + 1;
    size_t origin_size = strlen(rule->origin) + 1;
    size_t size = name_size + origin_size + strlen(rule->template) + 1;

    if (check(rule, err) < 0)
        return -1;
    if (rules->count == RULES_MAX || rules->bytes + size + 1 > PROFILE_BYTES_MAX)
        return error_set(err, "the profiles pass the limit of %u rules or %zu KiB; use fewer",
                         RULES_MAX, PROFILE_BYTES_MAX / KIB);

    struct rule *items = array_grow(rules->items, rules->count, sizeof *items);
    if (items)
        rules->items = items;
    char *copy = items ? malloc(size) : NULL;
    if (!copy)
        return error_set(err, "out of memory");
    memcpy(copy, rule->name, name_size);
    memcpy(copy + name_size, rule->origin, origin_size);
    memcpy(copy + name_size + origin_size, rule->template, size - name_size - origin_size);
    items[rules->count++] = (struct rule){.name = copy,
                                          .op = rule->op,
                                          .origin = copy + name_size,
                                          .template = copy + name_size + origin_size};
    rules->bytes += size + 1;
    return 0;
}

bool rules_assign(const struct rules *rules, const char *name)
{
    for (size_t i = 0; i < rules->count; i++)
        if (rules->items[i].op == RULE_SET && strcmp(rules->items[i].name, name) == 0)
            return true;
    return false;
}

const char *rules_fixed_value(const struct rules *rules, const char *name, const char *value)
{
    for (size_t i = 0; i < rules->count; i++) {
        const struct rule *rule = &rules->items[i];
        bool applies = rule->op == RULE_SET || (rule->op == RULE_DEFAULT && !value);
        if (applies && strcmp(rule->name, name) == 0 && !strchr(rule->template, '{'))
            value = rule->template;
    }
    return value;
}

void rules_remove(struct rules *rules, size_t index)
{
    struct rule *rule = &rules->items[index];

    rules->bytes -= strlen(rule->name) + strlen(rule->origin) + strlen(rule->template) + 4;
    free((char *)rule->name);
    memmove(rule, rule + 1, (--rules->count - index) * sizeof *rule);
}

void rules_free(struct rules *rules)
{
    for (size_t i = 0; i < rules->count; i++)
        free((char *)rules->items[i].name);
    free(rules->items);
    *rules = (struct rules){0};
}

/* A rule is "ORIGIN NAME <op>TEMPLATE" and a unit separator, which no profile can hold. */
void rules_encode(struct buf *out, const struct rules *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        const struct rule *rule = &rules->items[i];
        buf_printf(out, "%s %s %c%s\x1f", rule->origin, rule->name, rule->op, rule->template);
    }
}

static int refuse_encoding(struct error *err)
{
    return error_set(err, RULES_VARIABLE " is not as srun wrote it; leave that variable alone");
}

static int decode_rule(struct rules *rules, char *text, struct error *err)
{
    struct rule rule;

    rule.origin = strsep(&text, " ");
    rule.name = strsep(&text, " ");
    if (!text || !*text || !strchr("=?^*", *text) || strlen(rule.origin) > ORIGIN_MAX ||
        !text_made_of(rule.origin, TEXT_ALNUM ".-_:"))
        return refuse_encoding(err);
    rule.op = (enum rule_op)text[0];
    rule.template = text + 1;
    return rules_add(rules, &rule, err);
}

int rules_decode(struct rules *rules, const char *text, struct error *err)
{
    struct buf copy = {0};

    if (strlen(text) > PROFILE_BYTES_MAX)
        return refuse_encoding(err);
    buf_puts(&copy, text);
    int rc = buf_check(&copy, err);
    for (char *rest = copy.data; rc == 0 && rest && *rest;)
        rc = decode_rule(rules, strsep(&rest, "\x1f"), err);
    buf_free(&copy);
    return rc;
}
