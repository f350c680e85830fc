#include "run/bad_nodes.h"

#include <string.h>

#include "util/text.h"

/* An error that takes longer than this to come back has left time for a checkpoint. */
#define EARLY_SECONDS 300U

bool bad_nodes_are_few(const char *list, const struct attempt *attempt)
{
    struct node_set nodes = {0};

    node_set_add_list(&nodes, list);
    bool are_few = nodes.count && 2 * nodes.count <= attempt->node_count;
    node_set_free(&nodes);
    return are_few;
}

bool bad_nodes_failed_early(const struct attempt *attempt)
{
    uint32_t failed = attempt->failed_at ? attempt->failed_at : attempt->end;

    return failed <= attempt->start + EARLY_SECONDS;
}

/*
 * A hash of the program's error if that came soon after the start, or 0. Long numbers are process
 * ids, addresses and sizes, which differ each time. A short one is more likely a shard or an epoch.
 */
static uint32_t hash_early_error(const struct attempt *attempt)
{
    char kept[sizeof attempt->cause];
    size_t len = 0;

    if (!attempt->has_own_error || attempt->is_outage || !bad_nodes_failed_early(attempt) ||
        attempt->kind == FAULT_HARDWARE || attempt->kind == FAULT_NETWORK)
        return 0;
    for (const char *at = attempt->cause; *at;) {
        size_t word = strspn(at, TEXT_ALNUM ".:");
        bool is_long_number = word > 2 && strchr(TEXT_DIGITS, *at);
        if (word && !is_long_number) {
            memcpy(kept + len, at, word);
            len += word;
        }
        at += word ? word : 1;
    }
    return text_hash(kept, len) | 1U;
}

bool bad_nodes_error_repeats(const struct run *run, const struct attempt *attempt)
{
    return run->early_error && run->early_error == hash_early_error(attempt);
}

static void add(struct node_set *bad, enum why *first, const struct node_set *nodes, enum why why)
{
    if (nodes->count && !bad->count)
        *first = why;
    node_set_add_all(bad, nodes);
}

static void add_list(struct node_set *bad, enum why *first, const char *list, enum why why)
{
    struct node_set nodes = {0};

    node_set_add_list(&nodes, list);
    add(bad, first, &nodes, why);
    node_set_free(&nodes);
}

static void add_suspects(struct node_set *suspects, const struct attempt *attempt)
{
    if (attempt->suspects_node && bad_nodes_are_few(attempt->blamed, attempt))
        node_set_add_list(suspects, attempt->blamed);
}

enum why bad_nodes_find(struct node_set *bad, const struct run *run, const struct situation *s)
{
    const struct attempt *last = s->last;
    struct node_set twice = {0};
    enum why why = WHY_NOTHING;

    if (!last) {
        job_add_nodes(bad, s->job, 0);
        node_set_keep_only(bad, &run->left_out);
        return WHY_BAD_BEFORE;
    }
    /* If most nodes lost srun and have come back, the cut was at srun's end. */
    if (bad_nodes_are_few(last->lost, last))
        add_list(bad, &why, last->lost, last->outcome == OUTCOME_NODE_LOST ? WHY_LOST : WHY_ABSENT);
    add_list(bad, &why, last->silent, WHY_LOST);
    add(bad, &why, &s->down, WHY_LOST);
    /* A step on one node blames that node for everything, so there only the hardware's word counts.
     */
    if (last->kind == FAULT_HARDWARE &&
        (last->node_count == 1 || bad_nodes_are_few(last->blamed, last)))
        add_list(bad, &why, last->blamed, WHY_HARDWARE);
    add_list(bad, &why, last->bad, WHY_CHECK);
    add(bad, &why, &s->drained, WHY_DRAINED);
    add_suspects(&twice, last);
    node_set_keep_only(&twice, &run->suspects);
    add(bad, &why, &twice, WHY_BLAMED_TWICE);
    node_set_free(&twice);
    return why;
}

uint32_t bad_nodes_count_spares(const struct run *run, const struct situation *s,
                                const struct node_set *bad)
{
    struct node_set kept = {0};

    if (!s->last)
        return run->node_count;
    node_set_add_list(&kept, s->last->nodes);
    node_set_remove_all(&kept, bad);
    size_t count = kept.count;
    node_set_free(&kept);
    if (count > s->last->node_count)
        return 0;
    return s->last->node_count - (uint32_t)count;
}

void bad_nodes_remember(struct run *run, const struct attempt *attempt, const struct node_set *bad)
{
    if (!bad_nodes_error_repeats(run, attempt))
        run->tried_spare = 0;
    run->early_error = hash_early_error(attempt);
    node_set_free(&run->erring);
    node_set_add_list(&run->erring, attempt->blamed);
    node_set_free(&run->suspects);
    add_suspects(&run->suspects, attempt);
    node_set_add_all(&run->left_out, bad);
}
