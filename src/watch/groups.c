#include "watch/groups.h"

#include <stdlib.h>
#include <string.h>

#include "job/fold.h"
#include "util/text.h"

#define GROUPS_SHOWN 4

static int compare_places(const struct position *a, const struct position *b)
{
    int order = strcmp(a->place, b->place);

    return order ? order : strcmp(a->frames, b->frames);
}

static int by_place(const void *a, const void *b)
{
    const struct position *left = a;
    const struct position *right = b;
    int order = compare_places(left, right);

    return order ? order : (left->rank > right->rank) - (left->rank < right->rank);
}

static int by_size(const void *a, const void *b)
{
    const struct group *left = a;
    const struct group *right = b;

    if (left->count != right->count)
        return left->count < right->count ? -1 : 1;
    return (left->first->rank > right->first->rank) - (left->first->rank < right->first->rank);
}

struct group *groups_make(struct position *positions, size_t count, size_t *group_count)
{
    struct group *groups = count ? calloc(count, sizeof *groups) : NULL;

    *group_count = 0;
    if (!groups)
        return NULL;
    qsort(positions, count, sizeof *positions, by_place);
    for (size_t i = 0; i < count; i++) {
        if (!i || compare_places(&positions[i - 1], &positions[i]) != 0)
            groups[(*group_count)++].first = &positions[i];
        groups[*group_count - 1].count++;
    }
    qsort(groups, *group_count, sizeof *groups, by_size);
    return groups;
}

void group_write_ranks(struct buf *out, const struct group *group)
{
    uint32_t *ranks = calloc(group->count + 1, sizeof *ranks);

    for (size_t i = 0; ranks && i < group->count; i++)
        ranks[i] = group->first[i].rank;
    fold_ranks(out, ranks, ranks ? group->count : 0);
    free(ranks);
}

void group_write_nodes(struct buf *out, const struct group *group, size_t limit)
{
    const char **names = calloc(group->count + 1, sizeof *names);

    for (size_t i = 0; names && i < group->count; i++)
        names[i] = group->first[i].node;
    fold_names(out, names, names ? group->count : 0, limit);
    free(names);
}

void group_write_subject(struct buf *out, const struct group *group, bool with_nodes)
{
    buf_puts(out, group->count > 1 ? "ranks " : "rank ");
    group_write_ranks(out, group);
    if (with_nodes && *group->first->node) {
        buf_puts(out, " on ");
        group_write_nodes(out, group, FOLD_BYTES / 2);
    }
}

void group_write(struct buf *out, const struct group *group, bool with_nodes)
{
    static const char *const verbs[2][2] = {{"is", "are"}, {"has", "have"}};
    const char *place = group->first->place;

    group_write_subject(out, group, with_nodes);
    buf_printf(out, " %s %s", verbs[text_starts_with(place, "exited")][group->count > 1], place);
}

void groups_write_line(struct buf *out, struct position *positions, size_t count)
{
    size_t group_count;
    struct group *groups = groups_make(positions, count, &group_count);

    for (size_t i = 0; i < group_count; i++) {
        buf_puts(out, i ? "; " : "");
        if (i == GROUPS_SHOWN - 1 && group_count > GROUPS_SHOWN) {
            buf_printf(out, "%zu more groups; ", group_count - GROUPS_SHOWN);
            i = group_count - 1;
        }
        /* The largest group is the one that waits. */
        group_write(out, &groups[i], groups[i].count == groups[0].count && group_count > 1);
    }
    free(groups);
}
