#include "watch/verdict/groups.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "job/fold.h"
#include "util/text.h"

#define GROUPS_SHOWN 4

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_texts(const char *a, const char *b)
{
    return strcmp(text_or_empty(a), text_or_empty(b));
}

static int compare_groups(const struct position *a, const struct position *b)
{
    int order = compare_numbers(a->key, b->key);

    if (!order)
        order = compare_numbers(a->is_unranked, b->is_unranked);
    if (!order)
        order = compare_texts(a->place, b->place);
    if (!order)
        order = compare_texts(a->frames, b->frames);
    return order;
}

static int by_group_and_rank(const void *a, const void *b)
{
    const struct position *left = a;
    const struct position *right = b;
    int order = compare_groups(left, right);

    if (order)
        return order;
    return compare_numbers(left->rank, right->rank);
}

static int by_suspicion(const void *a, const void *b)
{
    const struct group *left = a;
    const struct group *right = b;
    int order = compare_numbers(right->first->error_is_own, left->first->error_is_own);

    if (!order)
        order = compare_numbers(left->count, right->count);
    if (!order)
        order = compare_numbers(left->first->awaits_peers, right->first->awaits_peers);
    if (!order)
        order = compare_numbers(left->first->rank, right->first->rank);
    return order;
}

struct group *groups_make(struct position *positions, size_t count, size_t *group_count)
{
    struct group *groups = count ? calloc(count, sizeof *groups) : NULL;

    *group_count = 0;
    if (!groups)
        return NULL;
    qsort(positions, count, sizeof *positions, by_group_and_rank);
    for (size_t i = 0; i < count; i++) {
        if (!i || compare_groups(&positions[i - 1], &positions[i]) != 0)
            groups[(*group_count)++].first = &positions[i];
        groups[*group_count - 1].count++;
    }
    /*
     * An error that most ranks have printed, such as that of an optional import, is not why one of
     * them hangs. So it earns its group no place in front.
     */
    size_t with_error = 0;
    for (size_t i = 0; i < count; i++)
        with_error += positions[i].error_is_own;
    for (size_t i = 0; 2 * with_error > count && count > 1 && i < count; i++)
        positions[i].error_is_own = false;
    qsort(groups, *group_count, sizeof *groups, by_suspicion);
    return groups;
}

bool groups_have_odd_one(const struct group *groups, size_t count)
{
    if (count < 2)
        return count && groups->first->error_is_own;
    if (groups[0].first->error_is_own)
        return true;
    if (groups[0].first->awaits_peers)
        return false;
    return groups[0].count < groups[1].count || groups[1].first->awaits_peers;
}

void group_write_nodes(struct buf *out, const struct group *group, size_t limit)
{
    const char **names = calloc(group->count + 1, sizeof *names);
    size_t count = 0;

    for (size_t i = 0; names && i < group->count; i++)
        if (group->first[i].node)
            names[count++] = group->first[i].node;
    fold_names(out, names, count, limit);
    free(names);
}

static void write_ranks(struct buf *out, const struct group *group, const char *noun)
{
    uint32_t *ranks = calloc(group->count + 1, sizeof *ranks);
    bool is_plural = false;

    for (size_t i = 0; ranks && i < group->count; i++) {
        ranks[i] = group->first[i].rank;
        is_plural |= ranks[i] != ranks[0];
    }
    buf_printf(out, "%s%s ", noun, is_plural ? "s" : "");
    fold_ranks(out, ranks, ranks ? group->count : 0);
    free(ranks);
}

void group_write_subject(struct buf *out, const struct group *group, const char *noun,
                         bool with_nodes)
{
    if (group->first->is_unranked && group->count > 1)
        buf_printf(out, "%zu workers of ", group->count);
    else if (group->first->is_unranked)
        buf_puts(out, "a worker of ");
    write_ranks(out, group, group->first->is_unranked ? "task" : noun);
    if (with_nodes && group->first->node) {
        buf_puts(out, " on ");
        group_write_nodes(out, group, FOLD_BYTES / 2);
    }
}

void group_write(struct buf *out, const struct group *group, bool with_nodes)
{
    static const char *const verbs[2][2] = {{"is", "are"}, {"has", "have"}};
    const struct position *first = group->first;
    bool is_plural = group->count > 1;

    group_write_subject(out, group, "rank", with_nodes);
    buf_printf(out, " %s %s", verbs[first->has_exited][is_plural], first->place);
    if (first->error && *first->error)
        buf_printf(out, ", and %s last error was: %s", is_plural ? "their" : "its", first->error);
}

void groups_write_line(struct buf *out, const struct group *groups, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buf_puts(out, i ? "; " : "");
        if (i == GROUPS_SHOWN - 1 && count > GROUPS_SHOWN) {
            buf_printf(out, "%zu more groups; ", count - GROUPS_SHOWN);
            i = count - 1;
        }
        /* The larger groups only wait, so their nodes are of no interest. */
        group_write(out, &groups[i], groups[i].count == groups[0].count && count > 1);
    }
}

void group_write_json(cJSON *object, const struct group *group)
{
    cJSON *ranks = json_set_array(object, "ranks");
    struct buf nodes = {0};

    for (size_t i = 0; i < group->count; i++)
        if (!i || group->first[i].rank != group->first[i - 1].rank)
            json_set_number(ranks, NULL, group->first[i].rank);
    group_write_nodes(&nodes, group, 0);
    json_set_text(object, "nodes", buf_text(&nodes));
    buf_free(&nodes);
}
