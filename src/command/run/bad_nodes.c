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
    int64_t failed = attempt->failed_at ? attempt->failed_at : attempt->end;

    return failed <= attempt->start + EARLY_SECONDS;
}

/*
 * Long numbers are process ids, addresses and sizes. A short one is more likely a shard or an
 * epoch.
 */
static uint32_t hash_error(const struct attempt *attempt)
{
    char kept[sizeof attempt->cause];
    size_t len = 0;

    for (const char *at = attempt->cause; attempt->has_own_error && *at;) {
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

/* A hash of the program's error if that came soon after the start, or 0. */
static uint32_t hash_early_error(const struct attempt *attempt)
{
    if (!attempt->has_own_error || attempt->is_outage || !bad_nodes_failed_early(attempt) ||
        attempt->kind == FAULT_HARDWARE || attempt->kind == FAULT_NETWORK)
        return 0;
    return hash_error(attempt);
}

/* A hash of the culprit's rank and of how it failed, or 0 if no rank is to blame. */
static uint32_t hash_fault(const struct attempt *attempt)
{
    const uint32_t parts[] = {attempt->culprit, attempt->outcome, (uint32_t)attempt->exit_code,
                              hash_error(attempt)};

    if (!attempt->culprit || attempt->lost[0] || attempt->bad[0])
        return 0;
    return text_hash((const char *)parts, sizeof parts) | 1U;
}

bool bad_nodes_error_repeats(const struct run *run, const struct attempt *attempt)
{
    return run->early_error && run->early_error == hash_early_error(attempt);
}

static bool lists_any(const char *list, const struct node_set *nodes)
{
    struct node_set common = {0};

    node_set_add_list(&common, list);
    node_set_keep_only(&common, nodes);
    bool has_any = common.count;
    node_set_free(&common);
    return has_any;
}

/* Whether the fault for which we left some nodes out has come again without them. */
static bool has_followed_rank(const struct run *run, const struct attempt *attempt)
{
    bool is_same = (hash_fault(attempt) && hash_fault(attempt) == run->tried_fault) ||
                   (bad_nodes_error_repeats(run, attempt) && run->tried_fault == run->early_error);

    return run->tried.count && is_same && !lists_any(attempt->nodes, &run->tried);
}

static bool is_programs_fault(const struct run *run, const struct attempt *attempt)
{
    return run && (has_followed_rank(run, attempt) ||
                   (run->programs_fault && run->programs_fault == hash_fault(attempt)));
}

/* A step on one node blames that node for everything, so there only the hardware's word counts. */
static bool blames_hardware(const struct attempt *attempt)
{
    return attempt->kind == FAULT_HARDWARE &&
           (attempt->node_count == 1 || bad_nodes_are_few(attempt->blamed, attempt));
}

/* If most nodes lost srun and have come back, the cut was at srun's end. */
static const char *list_lost(const struct attempt *attempt)
{
    if (bad_nodes_are_few(attempt->lost, attempt))
        return attempt->lost;
    return attempt->silent;
}

void bad_nodes_add_suspects(struct node_set *suspects, const struct run *run,
                            const struct attempt *attempt)
{
    bool may_be_nodes = attempt->suspects_node && bad_nodes_are_few(attempt->blamed, attempt);

    node_set_add_list(suspects, list_lost(attempt));
    node_set_add_list(suspects, attempt->bad);
    if ((may_be_nodes || blames_hardware(attempt)) && !is_programs_fault(run, attempt))
        node_set_add_list(suspects, attempt->blamed);
}

/* Adds those of `nodes` that are also in `among`, which may be NULL. */
static void add(struct decision *d, struct node_set *to, const struct node_set *nodes,
                const struct node_set *among, enum why why)
{
    struct node_set added = {0};

    node_set_add_all(&added, nodes);
    if (among)
        node_set_keep_only(&added, among);
    if (added.count && !to->count)
        d->why_dropped = why;
    node_set_add_all(to, &added);
    node_set_free(&added);
}

static void add_list(struct decision *d, const char *list, enum why why)
{
    struct node_set nodes = {0};

    node_set_add_list(&nodes, list);
    add(d, &d->bad, &nodes, NULL, why);
    node_set_free(&nodes);
}

bool bad_nodes_has_down(const struct situation *s)
{
    for (size_t i = 0; i < s->nodes.count; i++)
        if (node_set_has(&s->answers.nodes.down, s->nodes.names[i]))
            return true;
    return false;
}

void bad_nodes_find(struct decision *d, const struct run *run, const struct situation *s)
{
    const struct attempt *last = s->last;
    struct node_set suspects = {0};

    if (!last)
        return;
    if (has_followed_rank(run, last))
        node_set_add_all(&d->given_back, &run->tried);
    add_list(d, list_lost(last), last->outcome == OUTCOME_NODE_LOST ? WHY_LOST : WHY_ABSENT);
    add(d, &d->bad, &s->answers.nodes.down, &s->nodes, WHY_LOST);
    if (blames_hardware(last) && !is_programs_fault(run, last))
        add_list(d, last->blamed, WHY_HARDWARE);
    add_list(d, last->bad, WHY_CHECK);
    /* A killed process that is stuck in a driver will never run again, but it holds its GPU. */
    if (2 * s->answers.stuck.count <= last->node_count || last->node_count == 1)
        add(d, &d->bad, &s->answers.stuck, NULL, WHY_STUCK);
    bad_nodes_add_suspects(&suspects, run, last);
    add(d, &d->bad, &suspects, &run->suspects, WHY_BLAMED_TWICE);
    node_set_free(&suspects);
}

/* Before the first step we do not know which of the job's nodes Slurm would choose. */
void bad_nodes_drop_doubtful(struct decision *d, const struct situation *s)
{
    struct node_set candidates = {0};

    if (s->last)
        node_set_add_all(&candidates, &s->nodes);
    else if (!s->nodes.count)
        job_add_nodes(&candidates, &s->job);
    node_set_add_all(&d->dropped, &d->bad);
    add(d, &d->dropped, &s->answers.nodes.drained, &candidates, WHY_DRAINED);
    add(d, &d->dropped, s->left_out, &candidates, WHY_BAD_BEFORE);
    node_set_free(&candidates);
}

/*
 * Most drains are for maintenance. One of the culprit's node may well be the site's health check.
 */
void bad_nodes_drop_bad(struct decision *d, const struct situation *s)
{
    struct node_set blamed = {0};

    node_set_free(&d->dropped);
    node_set_add_all(&d->dropped, &d->bad);
    if (s->last && s->last->suspects_node && bad_nodes_are_few(s->last->blamed, s->last))
        node_set_add_list(&blamed, s->last->blamed);
    add(d, &d->dropped, &s->answers.nodes.drained, &blamed, WHY_DRAINED);
    node_set_free(&blamed);
}

uint32_t bad_nodes_count_spares(const struct situation *s, const struct node_set *dropped)
{
    uint32_t kept = 0;

    for (size_t i = 0; i < s->nodes.count; i++)
        kept += !node_set_has(dropped, s->nodes.names[i]);
    if (kept > s->node_count)
        return 0;
    return s->node_count - kept;
}

void bad_nodes_remember(struct run *run, const struct situation *s, const struct decision *d)
{
    const struct attempt *last = s->last;
    struct node_set suspects = {0};

    bad_nodes_add_suspects(&suspects, run, last);
    node_set_free(&run->suspects);
    run->suspects = suspects;
    if (d->given_back.count) {
        run->programs_fault = hash_fault(last);
        node_set_free(&run->tried);
    }
    bool has_only_error = d->why_dropped == WHY_ONLY_ONE_WITH_ERROR;
    if (d->bad.count && (hash_fault(last) || has_only_error)) {
        run->tried_fault = has_only_error ? hash_early_error(last) : hash_fault(last);
        node_set_free(&run->tried);
        node_set_add_list(&run->tried, last->blamed);
        node_set_keep_only(&run->tried, &d->bad);
        node_set_remove_all(&run->tried, &s->answers.nodes.down);
        node_set_remove_all(&run->tried, &s->answers.stuck);
    }
    run->early_error = hash_early_error(last);
    node_set_free(&run->erring);
    node_set_add_list(&run->erring, last->blamed);
}
