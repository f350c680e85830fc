#include "watch/step/conclusion.h"

#include <signal.h>

#include "util/text.h"
#include "watch/output/messages.h"
#include "watch/verdict/details.h"
#include "watch/verdict/report.h"
#include "watch/verdict/words.h"

static bool node_is_any(const struct verdict *verdict, uint32_t node)
{
    (void)verdict;
    (void)node;
    return true;
}

static bool node_is_silent(const struct verdict *verdict, uint32_t node)
{
    return verdict->evidence->nodes[node].is_silent && !verdict->evidence->nodes[node].hung_up;
}

/* Half a list of nodes would be wrong, so one that does not fit is left out. */
static void copy_nodes(char *to, const struct verdict *verdict, node_test *test)
{
    struct buf text = {0};

    verdict_write_nodes(&text, verdict, test, 0);
    text_copy(to, FOLDED_NODES_SIZE, text.len < FOLDED_NODES_SIZE ? buf_text(&text) : "");
    buf_free(&text);
}

/* A program's exception, its exit code and a lack of memory are nothing that a node causes. */
static bool suspects_node(const struct verdict *verdict)
{
    const struct rank *culprit = verdict->witness;

    if (verdict->wording == SAYS_KEPT_WAITING || verdict->kind == FAULT_NETWORK)
        return true;
    if (verdict->kind != FAULT_UNKNOWN)
        return false;
    if (verdict->wording == SAYS_STALL)
        return !*verdict->cause;
    if (verdict->wording != SAYS_FAILED_FIRST || verdict->cause != culprit->cause)
        return false;
    /* An error that we know and cannot place is a GPU's, or the crash of a worker. */
    return rank_crash_signal(culprit) || culprit->meaning == MEANS_OWN ||
           (rank_exit_code(culprit) == 128 + SIGABRT && !(culprit->cause_flags & CAUSE_EXCEPTION));
}

static void describe_signals(struct attempt *attempt, const struct evidence *evidence)
{
    uint64_t orders = UINT64_C(1) << SIGTERM | UINT64_C(1) << SIGINT;

    attempt->signal = stops_last_signal(evidence);
    attempt->was_warned = (evidence->paired_signals & ~orders) != 0;
    if (!attempt->signal)
        return;
    attempt->signalled_at = (uint32_t)evidence_date(evidence, evidence->signals[attempt->signal]);
    attempt->signal_is_paired = evidence->paired_signals >> attempt->signal & 1;
}

static void describe_trouble(struct attempt *attempt, const struct verdict *verdict)
{
    const struct evidence *evidence = verdict->evidence;
    int64_t began = report_trouble_time(evidence) - evidence->standstill.seconds * 1000LL;

    for (const struct watched_node *node = evidence->nodes;
         node < evidence->nodes + evidence->node_count; node++) {
        if (node->lost && node->lost < began)
            began = node->lost;
        if (node->is_silent && node->lost + SELF_KILL_MS - evidence->end > attempt->wait_ms)
            attempt->wait_ms = (uint32_t)(node->lost + SELF_KILL_MS - evidence->end);
    }
    if (verdict->wording != SAYS_NOTHING)
        attempt->failed_at = (uint32_t)evidence_date(evidence, began);
    for (int source = 0; source < HEALTH_SOURCES; source++)
        attempt->ignored_sources |= (uint32_t)evidence->fails_everywhere[source] << source;
    attempt->has_own_error = verdict->wording == SAYS_FAILED_FIRST && *verdict->cause;
    attempt->is_outage = attempt->has_own_error && messages_tell_of_outage(verdict->cause);
    attempt->suspects_node = suspects_node(verdict) && !attempt->is_outage;
    copy_nodes(attempt->blamed, verdict, node_is_blamed);
    copy_nodes(attempt->lost, verdict, node_is_lost);
    copy_nodes(attempt->silent, verdict, node_is_silent);
    copy_nodes(attempt->bad, verdict, node_is_bad);
}

void conclude_step(struct attempt *attempt, struct monitor *monitor, struct buf *report,
                   struct buf *details)
{
    struct evidence *evidence = &monitor->evidence;
    struct verdict verdict;
    struct buf text = {0};

    FOR_EACH_RANK (rank, evidence)
        attempt->has_setup_error |= rank->kind == FAULT_SETUP;
    verdict_make(&verdict, evidence);
    attempt->end = (uint32_t)evidence->end_date;
    attempt->tasks = evidence->world_size;
    attempt->node_count = evidence->node_count;
    attempt->outcome = verdict.outcome;
    attempt->kind = verdict.kind;
    attempt->exit_code = (uint32_t)verdict.exit_code;
    attempt->stop = verdict.stop;
    attempt->made_progress = monitor->stall.has_match;
    TEXT_COPY(attempt->rule, text_or_empty(verdict.rule));
    copy_nodes(attempt->nodes, &verdict, node_is_any);
    describe_signals(attempt, evidence);
    describe_trouble(attempt, &verdict);
    words_write_cause(&text, &verdict);
    TEXT_COPY(attempt->cause, buf_text(&text));
    buf_truncate(&text, 0);
    words_write_verdict(&text, &verdict);
    TEXT_COPY(attempt->verdict, buf_text(&text));
    report_write(report, &verdict);
    buf_puts(report, buf_text(&text));
    details_write(details, &verdict);
    buf_free(&text);
    verdict_free(&verdict);
}
