#include "watch/step/liveness.h"

#include <stdlib.h>

#include "job/fold.h"
#include "net/io.h"

#define HEARD_MS (2 * IO_PROBE_MS + 2000)
#define NAMED_MS 30000

bool liveness_init(struct liveness *liveness, struct evidence *evidence, struct buf *notices,
                   int64_t now)
{
    *liveness =
        (struct liveness){.evidence = evidence,
                          .notices = notices,
                          .nodes = calloc(evidence->node_count + 1, sizeof *liveness->nodes),
                          .now = now,
                          .hears_half_since = now};
    for (uint32_t i = 0; liveness->nodes && i < evidence->node_count; i++)
        liveness->nodes[i].heard_at = now;
    return liveness->nodes;
}

void liveness_free(struct liveness *liveness)
{
    free(liveness->nodes);
}

static int64_t silence_of(const struct liveness *liveness, uint32_t node)
{
    return liveness->now - liveness->nodes[node].heard_at;
}

bool liveness_has_tasks(const struct liveness *liveness, uint32_t node)
{
    return liveness->nodes[node].exits < liveness->evidence->nodes[node].tasks;
}

bool liveness_is_present(const struct liveness *liveness, uint32_t node)
{
    return liveness_has_tasks(liveness, node) && !liveness->evidence->nodes[node].hung_up &&
           silence_of(liveness, node) < HEARD_MS;
}

size_t liveness_write_waiting(struct buf *out, const struct liveness *liveness, bool present)
{
    const struct evidence *evidence = liveness->evidence;
    const char **names = calloc(evidence->node_count + 1, sizeof *names);
    size_t count = 0;

    for (uint32_t i = 0; names && i < evidence->node_count; i++)
        if (liveness_has_tasks(liveness, i) && liveness_is_present(liveness, i) == present)
            names[count++] = evidence->nodes[i].name;
    fold_names(out, names, count, FOLD_BYTES);
    free(names);
    return count;
}

/* Appends the nodes whose silence has, or has not, reached `limit`, where that is news. */
static size_t take_names(struct buf *out, struct liveness *liveness, int64_t limit, bool silent)
{
    const struct evidence *evidence = liveness->evidence;
    const char **names = calloc(evidence->node_count + 1, sizeof *names);
    size_t count = 0;

    for (uint32_t i = 0; names && i < evidence->node_count; i++) {
        struct node_life *node = &liveness->nodes[i];
        if (node->is_named == silent || !liveness_has_tasks(liveness, i) ||
            (silence_of(liveness, i) >= limit) != silent)
            continue;
        node->is_named = silent;
        names[count++] = evidence->nodes[i].name;
    }
    fold_names(out, names, count, FOLD_BYTES);
    free(names);
    return count;
}

static void name_silent(struct liveness *liveness, bool hears_half, bool may_lose)
{
    const char *outlook = "the step runs on, since neither stall-limit= nor restarts= is given";
    struct buf names = {0};
    size_t count = take_names(&names, liveness, NAMED_MS, true);

    if (!hears_half)
        outlook = "srun's own host may be the one that is cut off, so srun waits";
    else if (may_lose)
        outlook = "after 60 s the step is ended";
    if (count)
        buf_printf(liveness->notices, "%s %s not answered for %d s; %s\n", buf_text(&names),
                   count > 1 ? "have" : "has", NAMED_MS / 1000, outlook);
    buf_free(&names);
}

static void name_returned(struct liveness *liveness)
{
    struct buf names = {0};
    size_t count = take_names(&names, liveness, HEARD_MS, false);

    if (count)
        buf_printf(liveness->notices, "%s answer%s again\n", buf_text(&names),
                   count > 1 ? "" : "s");
    buf_free(&names);
}

bool liveness_tick(struct liveness *liveness, bool may_lose)
{
    struct evidence *evidence = liveness->evidence;
    int64_t longest = 0;
    uint32_t running = 0;
    uint32_t heard = 0;
    bool more_to_come = false;
    bool has_named = false;

    for (uint32_t i = 0; i < evidence->node_count; i++) {
        if (!liveness_has_tasks(liveness, i))
            continue;
        int64_t silence = silence_of(liveness, i);
        running++;
        heard += silence < HEARD_MS;
        has_named |= liveness->nodes[i].is_named;
        /* Nodes that went together gave their last answers a probe apart. They get one notice. */
        more_to_come |= silence < NAMED_MS && silence >= NAMED_MS - HEARD_MS;
        if (silence > longest)
            longest = silence;
    }
    /* While srun is the one that is cut off, nobody's silence counts. */
    bool hears_half = 2 * heard >= running;
    if (!hears_half)
        liveness->hears_half_since = liveness->now;
    if (has_named)
        name_returned(liveness);
    if (longest >= NAMED_MS && !more_to_come)
        name_silent(liveness, hears_half, may_lose);
    if (!may_lose || longest < NODE_LOST_MS ||
        liveness->now - liveness->hears_half_since < NODE_LOST_MS)
        return false;
    for (uint32_t i = 0; i < evidence->node_count; i++)
        if (liveness_has_tasks(liveness, i) && silence_of(liveness, i) >= NODE_LOST_MS - HEARD_MS)
            evidence->nodes[i].lost = liveness->nodes[i].heard_at;
    return true;
}

int64_t liveness_time_to_self_kill(const struct liveness *liveness)
{
    int64_t longest = 0;

    for (uint32_t i = 0; i < liveness->evidence->node_count; i++) {
        int64_t left = SELF_KILL_MS - silence_of(liveness, i);
        if (liveness_has_tasks(liveness, i) && !liveness_is_present(liveness, i) &&
            !liveness->evidence->nodes[i].hung_up && left > longest)
            longest = left;
    }
    return longest;
}

void liveness_name_silent(struct liveness *liveness)
{
    struct buf names = {0};

    for (uint32_t i = 0; i < liveness->evidence->node_count; i++)
        liveness->nodes[i].is_named = false;
    size_t count = take_names(&names, liveness, HEARD_MS, true);
    if (count)
        buf_printf(liveness->notices, "Slurm is ending the step, and %s no longer answer%s\n",
                   buf_text(&names), count > 1 ? "" : "s");
    buf_free(&names);
}

void liveness_settle(struct liveness *liveness, int64_t asked)
{
    for (uint32_t i = 0; i < liveness->evidence->node_count; i++) {
        struct watched_node *node = &liveness->evidence->nodes[i];
        if (!liveness_has_tasks(liveness, i))
            continue;
        if (!node->lost && (node->hung_up || liveness->nodes[i].heard_at < asked))
            node->lost = liveness->nodes[i].heard_at;
        node->is_silent = node->lost;
    }
}
