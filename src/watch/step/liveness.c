#include "watch/step/liveness.h"

#include <stdlib.h>

#include "job/fold.h"
#include "util/clock.h"
#include "util/log.h"

#define LOOK_MS 1000
#define HEARD_MS (2 * IO_PROBE_MS + 1000)
#define NAMED_MS 30000
#define SETTLE_MS 1000
#define SETTLE_POLL_MS 20

bool liveness_init(struct liveness *liveness, struct session *session, struct history *history)
{
    *liveness = (struct liveness){.session = session,
                                  .history = history,
                                  .nodes = calloc(session->roster.count, sizeof *liveness->nodes),
                                  .hears_half_since = clock_now()};
    for (uint32_t i = 0; i < session->roster.count; i++) {
        const struct connection *link = session->roster.members[i].owner;
        if (link)
            io_keep_probing(link->fd);
    }
    return liveness->nodes;
}

void liveness_free(struct liveness *liveness)
{
    free(liveness->nodes);
}

static int64_t silence_of(const struct liveness *liveness, uint32_t node)
{
    const struct connection *link = liveness->session->roster.members[node].owner;

    if (link)
        return io_silence(link->fd);
    return clock_now() - liveness->nodes[node].closed_at;
}

bool liveness_has_tasks(const struct liveness *liveness, uint32_t node)
{
    return liveness->nodes[node].exits < liveness->history->nodes[node].tasks;
}

bool liveness_is_heard(const struct liveness *liveness, uint32_t node)
{
    return liveness->session->roster.members[node].owner && silence_of(liveness, node) < HEARD_MS;
}

/* Appends the nodes whose silence has or has not reached `limit`, and that is news. Returns how
 * many. */
static size_t take_names(struct buf *out, struct liveness *liveness, int64_t limit, bool silent)
{
    const struct history *history = liveness->history;
    const char **names = calloc(history->node_count + 1, sizeof *names);
    size_t count = 0;

    for (uint32_t i = 0; names && i < history->node_count; i++) {
        struct node_life *node = &liveness->nodes[i];
        if (node->is_named == silent || !liveness_has_tasks(liveness, i) ||
            (silence_of(liveness, i) >= limit) != silent)
            continue;
        node->is_named = silent;
        names[count++] = history->nodes[i].name;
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
        log_line(LOG_ERROR, "%s %s not answered for %d s; %s", buf_text(&names),
                 count > 1 ? "have" : "has", NAMED_MS / 1000, outlook);
    buf_free(&names);
}

static void name_returned(struct liveness *liveness)
{
    struct buf names = {0};
    size_t count = take_names(&names, liveness, HEARD_MS, false);

    if (count)
        log_line(LOG_ERROR, "%s answer%s again", buf_text(&names), count > 1 ? "" : "s");
    buf_free(&names);
}

static void mark_lost(struct liveness *liveness, int64_t least_silence)
{
    for (uint32_t i = 0; i < liveness->history->node_count; i++)
        if (liveness_has_tasks(liveness, i) && silence_of(liveness, i) >= least_silence)
            liveness->history->nodes[i].lost = clock_now() - silence_of(liveness, i);
}

bool liveness_tick(struct liveness *liveness, bool may_lose)
{
    int64_t now = clock_now();
    int64_t longest = 0;
    uint32_t running = 0;
    uint32_t heard = 0;
    bool more_to_come = false;
    bool has_named = false;

    if (now < liveness->next_look)
        return false;
    liveness->next_look = now + LOOK_MS;
    for (uint32_t i = 0; i < liveness->history->node_count; i++) {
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
        liveness->hears_half_since = now;
    if (has_named)
        name_returned(liveness);
    if (longest >= NAMED_MS && !more_to_come)
        name_silent(liveness, hears_half, may_lose);
    if (!may_lose || longest < NODE_LOST_MS || now - liveness->hears_half_since < NODE_LOST_MS)
        return false;
    mark_lost(liveness, NODE_LOST_MS - HEARD_MS);
    return true;
}

void liveness_name_silent(struct liveness *liveness)
{
    struct buf names = {0};

    for (uint32_t i = 0; i < liveness->history->node_count; i++)
        liveness->nodes[i].is_named = false;
    size_t count = take_names(&names, liveness, HEARD_MS, true);
    if (count)
        log_line(LOG_ERROR, "Slurm is ending the step, and %s no longer answer%s", buf_text(&names),
                 count > 1 ? "" : "s");
    buf_free(&names);
}

static bool is_in_doubt(const struct liveness *liveness, uint32_t node, int64_t asked)
{
    return liveness_has_tasks(liveness, node) && !liveness->history->nodes[node].lost &&
           liveness_is_heard(liveness, node) && silence_of(liveness, node) > clock_now() - asked;
}

/* Slurm may set a node down seconds after it died. Any frame makes a live kernel answer. */
void liveness_settle(struct liveness *liveness)
{
    struct session *session = liveness->session;
    uint32_t count = liveness->history->node_count;
    int64_t asked = clock_now();
    uint32_t first = 0;

    for (uint32_t i = 0; i < count; i++)
        if (liveness_has_tasks(liveness, i))
            session_send_text(session, session->roster.members[i].owner, FRAME_ASK_LIST, "");
    while (first < count && clock_now() - asked < SETTLE_MS) {
        if (is_in_doubt(liveness, first, asked))
            connections_poll(&session->connections, SETTLE_POLL_MS);
        else
            first++;
    }
    for (uint32_t i = 0; i < count; i++) {
        struct watched_node *node = &liveness->history->nodes[i];
        if (!liveness_has_tasks(liveness, i))
            continue;
        if (!node->lost && (!liveness_is_heard(liveness, i) || is_in_doubt(liveness, i, asked)))
            node->lost = clock_now() - silence_of(liveness, i);
        node->is_silent = node->lost;
    }
}
