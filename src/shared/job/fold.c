#include "job/fold.h"

#include <stdlib.h>
#include <string.h>

#include "util/text.h"

#define DIGITS_MAX 18

static int by_number(const void *a, const void *b)
{
    uint32_t left = *(const uint32_t *)a;
    uint32_t right = *(const uint32_t *)b;

    return (left > right) - (left < right);
}

void fold_ranks(struct buf *out, uint32_t *ranks, size_t count)
{
    size_t start = out->len;
    size_t first = 0;

    if (count)
        qsort(ranks, count, sizeof *ranks, by_number);
    while (first < count && out->len - start < FOLD_BYTES / 2) {
        size_t last = first;
        while (last + 1 < count && ranks[last + 1] - ranks[last] <= 1)
            last++;
        buf_printf(out, "%s%u", first ? "," : "", ranks[first]);
        if (ranks[last] > ranks[first])
            buf_printf(out, "-%u", ranks[last]);
        first = last + 1;
    }
    if (first < count)
        buf_printf(out, " and %zu more", count - first);
}

/* Where the number that ends a name starts. */
static size_t stem_length(const char *name)
{
    size_t len = strlen(name);
    size_t stem = len;

    while (stem && len - stem < DIGITS_MAX && strchr(TEXT_DIGITS, name[stem - 1]))
        stem--;
    return stem;
}

static int by_name(const void *a, const void *b)
{
    const char *left = *(const char *const *)a;
    const char *right = *(const char *const *)b;
    size_t stem = stem_length(left);

    if (stem == stem_length(right) && strncmp(left, right, stem) == 0 &&
        strlen(left) != strlen(right))
        return strlen(left) < strlen(right) ? -1 : 1;
    return strcmp(left, right);
}

static bool same_stem(const char *a, const char *b)
{
    size_t stem = stem_length(a);

    return a[stem] && stem == stem_length(b) && b[stem] && strncmp(a, b, stem) == 0;
}

static bool follows(const char *a, const char *b)
{
    size_t stem = stem_length(a);

    return same_stem(a, b) && strtoull(a + stem, NULL, 10) + 1 == strtoull(b + stem, NULL, 10) &&
           (strlen(a) == strlen(b) || (a[stem] != '0' && b[stem] != '0'));
}

/* Writes the names from `first` that share a stem. Returns the first that it left. */
static size_t fold_stem(struct buf *out, const char **names, size_t first, size_t count, size_t end)
{
    int stem = (int)stem_length(names[first]);
    size_t at = first;

    if (first + 1 == count || !same_stem(names[first], names[first + 1])) {
        buf_puts(out, names[first]);
        return first + 1;
    }
    buf_printf(out, "%.*s[", stem, names[first]);
    do {
        size_t last = at;
        while (last + 1 < count && follows(names[last], names[last + 1]))
            last++;
        buf_printf(out, "%s%s", at > first ? "," : "", names[at] + stem);
        if (last > at)
            buf_printf(out, "-%s", names[last] + stem);
        at = last + 1;
    } while (at < count && same_stem(names[first], names[at]) && out->len < end);
    buf_puts(out, "]");
    return at;
}

void fold_names(struct buf *out, const char **names, size_t count, size_t limit)
{
    size_t end = limit ? out->len + limit : SIZE_MAX;
    size_t unique = 0;
    size_t at = 0;

    if (count)
        qsort(names, count, sizeof *names, by_name);
    for (size_t i = 0; i < count; i++)
        if (!unique || strcmp(names[unique - 1], names[i]) != 0)
            names[unique++] = names[i];
    while (at < unique && out->len < end) {
        buf_puts(out, at ? "," : "");
        at = fold_stem(out, names, at, unique, end);
    }
    if (at < unique)
        buf_printf(out, " and %zu more", unique - at);
}
