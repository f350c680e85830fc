#include "job/node_set.h"

#include <stdlib.h>
#include <string.h>

#include "job/fold.h"
#include "job/hostlist.h"
#include "util/text.h"

static int by_name(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static void append(struct node_set *set, const char *name)
{
    char **names = array_grow(set->names, set->count, sizeof *names);

    if (!names)
        return;
    set->names = names;
    names[set->count] = strdup(name);
    set->count += names[set->count] != NULL;
}

static void sort(struct node_set *set)
{
    size_t unique = 0;

    if (set->count)
        qsort(set->names, set->count, sizeof *set->names, by_name);
    for (size_t i = 0; i < set->count; i++) {
        if (unique && strcmp(set->names[unique - 1], set->names[i]) == 0)
            free(set->names[i]);
        else
            set->names[unique++] = set->names[i];
    }
    set->count = unique;
}

void node_set_add_list(struct node_set *set, const char *list)
{
    struct hostlist nodes;
    struct error unused;

    if (hosts_expand(&nodes, list, &unused) == 0)
        for (uint32_t i = 0; i < nodes.count; i++)
            append(set, hosts_name(&nodes, i));
    hosts_free(&nodes);
    sort(set);
}

void node_set_add_all(struct node_set *set, const struct node_set *other)
{
    for (size_t i = 0; i < other->count; i++)
        append(set, other->names[i]);
    sort(set);
}

bool node_set_has(const struct node_set *set, const char *name)
{
    return set->count && bsearch(&name, set->names, set->count, sizeof *set->names, by_name);
}

static void filter(struct node_set *set, const struct node_set *other, bool keeps_common)
{
    size_t kept = 0;

    for (size_t i = 0; i < set->count; i++) {
        if (node_set_has(other, set->names[i]) == keeps_common)
            set->names[kept++] = set->names[i];
        else
            free(set->names[i]);
    }
    set->count = kept;
}

void node_set_remove_all(struct node_set *set, const struct node_set *other)
{
    filter(set, other, false);
}

void node_set_keep_only(struct node_set *set, const struct node_set *other)
{
    filter(set, other, true);
}

void node_set_keep_first(struct node_set *set, size_t count)
{
    while (set->count > count)
        free(set->names[--set->count]);
}

void node_set_write(struct buf *out, const struct node_set *set, size_t limit)
{
    /* Folding reorders its array. */
    const char **names = calloc(set->count + 1, sizeof *names);

    out->failed |= !names;
    for (size_t i = 0; names && i < set->count; i++)
        names[i] = set->names[i];
    buf_puts(out, "");
    fold_names(out, names, names ? set->count : 0, limit);
    free(names);
}

void node_set_copy_text(char *to, size_t size, const struct node_set *set)
{
    struct buf text = {0};

    node_set_write(&text, set, 0);
    text_copy(to, size, text.len < size ? buf_text(&text) : "");
    buf_free(&text);
}

void node_set_free(struct node_set *set)
{
    node_set_keep_first(set, 0);
    free(set->names);
    set->names = NULL;
}
