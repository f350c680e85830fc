#include "cli/restart/policy.h"

#include <string.h>

#include "util/text.h"
#include "watch/verdict/verdict.h"

/* An error that takes longer than this to come back has left time for a checkpoint. */
#define EARLY_SECONDS 300U

/*
 * A hash of an error that came soon after the start, or 0. Long numbers are process ids, addresses
 * and sizes, which differ each time. A short one is more likely a shard or an epoch.
 */
static uint32_t hash_early_error(const struct attempt *attempt)
{
    char kept[CAUSE_SIZE];
    size_t len = 0;

    if (attempt->outcome != OUTCOME_FAILED || attempt->seconds > EARLY_SECONDS ||
        !attempt->cause[0] || !attempt->has_own_error)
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

/* Where most nodes are named, the fault is not one of a node. */
static bool is_minority(const struct node_set *some, const struct attempt *attempt)
{
    struct node_set all = {0};

    node_set_add_list(&all, attempt->nodes);
    bool is_few = some->count && 2 * some->count <= all.count;
    bool is_only_node = some->count == 1 && all.count == 1;
    node_set_free(&all);
    /*
     * A step on one node blames that node for everything, so only the hardware's own word counts.
     */
    return is_few || (is_only_node && attempt->kind == FAULT_HARDWARE);
}

static enum policy_action decide(const struct attempt *last, const struct past *past,
                                 struct node_set *bad)
{
    bool repeats = past->early_error && past->early_error == hash_early_error(last);
    bool is_programs = last->kind == FAULT_PROGRAM || last->kind == FAULT_MEMORY;

    if (last->was_stopped)
        return STOP_SIGNALLED;
    if (past->attempt >= last->restarts)
        return STOP_USED_UP;
    /*
     * A node that has ended its own ranks has come back, and the cut may have been at srun's end.
     */
    node_set_add_list(bad, last->lost);
    if (bad->count && (last->has_silent_node || is_minority(bad, last)))
        return LEAVE_OUT_LOST;
    node_set_free(bad);
    node_set_add_list(bad, last->blamed);
    if (last->kind == FAULT_HARDWARE && is_minority(bad, last))
        return LEAVE_OUT_HARDWARE;
    if (repeats && is_programs)
        return STOP_SAME_ERROR;
    bool names_nodes = is_minority(bad, last);
    node_set_keep_only(bad, &past->blamed);
    if (names_nodes && bad->count)
        return LEAVE_OUT_BLAMED_TWICE;
    /* An error that moves from node to node, or is on all of them, is the program's after all. */
    if (repeats && last->kind != FAULT_NETWORK)
        return STOP_SAME_ERROR;
    return RESTART_IN_PLACE;
}

enum policy_action policy_decide(const struct attempt *last, const struct past *past,
                                 struct node_set *bad)
{
    enum policy_action action = decide(last, past, bad);

    if (action < LEAVE_OUT_LOST)
        node_set_free(bad);
    return action;
}

void policy_remember(struct past *past, const struct attempt *last, const struct node_set *bad)
{
    past->attempt++;
    if (last->kind == FAULT_HARDWARE)
        past->early_error = 0;
    else
        past->early_error = hash_early_error(last);
    node_set_free(&past->blamed);
    node_set_add_list(&past->blamed, last->blamed);
    if (!is_minority(&past->blamed, last))
        node_set_free(&past->blamed);
    node_set_add_all(&past->left_out, bad);
}
