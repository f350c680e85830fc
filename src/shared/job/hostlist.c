#include "job/hostlist.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "util/limits.h"
#include "util/text.h"

#define SEPARATORS ", \t\r\n"
#define BRACKETS_MAX 8
#define DIGITS_MAX 18

struct range {
    uint64_t low;
    uint64_t high;
    int width;
    const char *end; /* at the ',' or ']' after it */
};

/* One "[...]", and where an expansion stands in it. */
struct bracket {
    const char *open;
    const char *close;
    struct range range;
    uint64_t value;
};

/* One entry of the list. */
struct pattern {
    const char *start;
    const char *end;
    struct bracket brackets[BRACKETS_MAX];
    int bracket_count;
    uint64_t names;   /* saturates just past NODES_MAX */
    size_t name_size; /* of its longest name, with the NUL */
};

static int read_number(const char *text, uint64_t *value)
{
    size_t len = strspn(text, TEXT_DIGITS);

    if (len > DIGITS_MAX)
        return 0;
    *value = 0;
    for (size_t i = 0; i < len; i++)
        *value = *value * 10 + (uint64_t)(text[i] - '0');
    return (int)len;
}

/* Returns the most digits that a number of the range has, or 0 if it is malformed. */
static int read_range(const char *text, struct range *range)
{
    *range = (struct range){0};
    range->width = read_number(text, &range->low);
    range->high = range->low;
    range->end = text + range->width;

    int digits = range->width;
    if (digits && *range->end == '-') {
        digits = read_number(range->end + 1, &range->high);
        range->end += 1 + digits;
    }
    if (!digits || range->low > range->high || (*range->end != ',' && *range->end != ']'))
        return 0;
    if (digits > range->width)
        return digits;
    return range->width;
}

static uint64_t saturate(uint64_t count)
{
    if (count > NODES_MAX)
        return NODES_MAX + 1;
    return count;
}

static bool read_bracket(const char *open, struct pattern *pattern)
{
    struct range range = {.end = open};
    uint64_t values = 0;
    int widest = 0;

    if (pattern->bracket_count == BRACKETS_MAX)
        return false;
    do {
        int digits = read_range(range.end + 1, &range);
        if (!digits)
            return false;
        if (digits > widest)
            widest = digits;
        values = saturate(values + range.high - range.low + 1);
    } while (*range.end == ',');
    pattern->brackets[pattern->bracket_count++] =
        (struct bracket){.open = open, .close = range.end};
    pattern->names = saturate(pattern->names * values);
    pattern->name_size += (size_t)widest;
    pattern->end = range.end;
    return true;
}

static bool read_pattern(const char *text, struct pattern *pattern)
{
    *pattern = (struct pattern){.start = text, .end = text, .names = 1, .name_size = 1};
    for (; *pattern->end && !strchr(SEPARATORS, *pattern->end); pattern->end++) {
        if (*pattern->end == ']' || (unsigned char)*pattern->end < ' ')
            return false;
        if (*pattern->end != '[')
            pattern->name_size++;
        else if (!read_bracket(pattern->end, pattern))
            return false;
    }
    return true;
}

static void enter_range(struct bracket *bracket, const char *before)
{
    read_range(before + 1, &bracket->range);
    bracket->value = bracket->range.low;
}

/* Returns false when the bracket starts over. */
static bool advance(struct bracket *bracket)
{
    if (bracket->value++ < bracket->range.high)
        return true;
    bool more = bracket->range.end != bracket->close;
    enter_range(bracket, more ? bracket->range.end : bracket->open);
    return more;
}

static void add_name(struct hostlist *list, const struct pattern *pattern)
{
    const char *text = pattern->start;

    list->offsets[list->count++] = (uint32_t)list->names.len;
    for (int i = 0; i < pattern->bracket_count; i++) {
        const struct bracket *bracket = &pattern->brackets[i];
        buf_printf(&list->names, "%.*s%0*" PRIu64, (int)(bracket->open - text), text,
                   bracket->range.width, bracket->value);
        text = bracket->close + 1;
    }
    buf_add(&list->names, text, (size_t)(pattern->end - text));
    buf_add(&list->names, "", 1);
}

static void add_names(struct hostlist *list, struct pattern *pattern)
{
    int count = pattern->bracket_count;

    for (int i = 0; i < count; i++)
        enter_range(&pattern->brackets[i], pattern->brackets[i].open);
    for (uint64_t n = 0; n < pattern->names; n++) {
        add_name(list, pattern);
        /* Slurm turns the last bracket fastest, then the first, the second and so on. */
        for (int i = 0; i < count; i++)
            if (advance(&pattern->brackets[(i + count - 1) % count]))
                break;
    }
}

static const char *skip_separators(const char *text)
{
    return text + strspn(text, SEPARATORS);
}

/* Checks syntax and size before anything is allocated. */
static int measure(const char *text, uint32_t *count, struct error *err)
{
    struct pattern pattern;
    uint64_t bytes = 0;

    *count = 0;
    for (const char *at = skip_separators(text); *at; at = skip_separators(pattern.end)) {
        if (!read_pattern(at, &pattern))
            return error_set(err, "the node list '%.64s' is malformed; write it like a,n[01-04,7]",
                             text);
        *count += (uint32_t)pattern.names;
        bytes += pattern.names * pattern.name_size;
        if (*count > NODES_MAX || bytes > NODE_NAMES_MAX || pattern.name_size > HOST_SIZE)
            return error_set(err,
                             "the node list '%.64s' is past the limit of %u nodes, %d bytes a "
                             "name and 16 MiB in all; use a smaller one",
                             text, NODES_MAX, HOST_SIZE - 1);
    }
    if (*count)
        return 0;
    return error_set(err, "the node list is empty; name at least one node");
}

int hosts_expand(struct hostlist *list, const char *text, struct error *err)
{
    struct pattern pattern;
    uint32_t count;

    *list = (struct hostlist){0};
    if (measure(text, &count, err) < 0)
        return -1;
    list->offsets = calloc(count, sizeof *list->offsets);
    if (!list->offsets)
        return error_set(err, "out of memory");
    for (const char *at = skip_separators(text); *at; at = skip_separators(pattern.end)) {
        read_pattern(at, &pattern);
        add_names(list, &pattern);
    }
    return buf_check(&list->names, err);
}

void hosts_free(struct hostlist *list)
{
    buf_free(&list->names);
    free(list->offsets);
    *list = (struct hostlist){0};
}

const char *hosts_name(const struct hostlist *list, uint32_t index)
{
    return list->names.data + list->offsets[index];
}

bool hosts_find(const struct hostlist *list, const char *name, uint32_t *index)
{
    for (uint32_t i = 0; i < list->count; i++) {
        if (strcmp(hosts_name(list, i), name) == 0) {
            *index = i;
            return true;
        }
    }
    return false;
}

void hosts_join(struct buf *out, const struct hostlist *list, const uint32_t *order, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        buf_puts(out, i ? "," : "");
        buf_puts(out, hosts_name(list, order ? order[i] : i));
    }
}
