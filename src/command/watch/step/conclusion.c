#include "watch/step/conclusion.h"

#include <signal.h>
#include <string.h>

#include "base/json.h"
#include "util/clock.h"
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
    attempt->signalled_at = evidence_date(evidence, evidence->signals[attempt->signal]);
    attempt->signal_is_paired = evidence->paired_signals >> attempt->signal & 1;
    attempt->signal_was_taken = evidence->taken_signals >> attempt->signal & 1;
}

static uint32_t find_culprit(const struct verdict *verdict)
{
    if (groups_have_odd_one(verdict->stall_groups, verdict->stall_group_count))
        return verdict->stall_groups->first->rank + 1;
    FOR_EACH_RANK (rank, verdict->evidence)
        if (verdict->is_culprit && verdict->is_culprit[rank->number])
            return rank->number + 1;
    return 0;
}

static bool differ_only_in_digits(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, TEXT_DIGITS);
        b += strspn(b, TEXT_DIGITS);
        if (*a != *b || !*a)
            return *a == *b;
    }
}

/* The verdict tells "shard 3" from "shard 5". For the blame on a node, they are one error. */
static bool is_common_error(const struct verdict *verdict)
{
    FOR_EACH_RANK (rank, verdict->evidence)
        if (rank->time && !node_is_blamed(verdict, rank->node) &&
            differ_only_in_digits(rank->cause, verdict->cause))
            return true;
    return false;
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
        attempt->failed_at = evidence_date(evidence, began);
    for (int source = 0; source < HEALTH_SOURCES; source++)
        attempt->ignored_sources |= (uint32_t)evidence->fails_everywhere[source] << source;
    attempt->culprit = find_culprit(verdict);
    attempt->has_own_error = verdict->wording == SAYS_FAILED_FIRST && *verdict->cause;
    attempt->has_common_error = attempt->has_own_error && is_common_error(verdict);
    attempt->is_outage = attempt->has_own_error && messages_tell_of_outage(verdict->cause);
    attempt->suspects_node = suspects_node(verdict) && !attempt->is_outage;
    copy_nodes(attempt->blamed, verdict, node_is_blamed);
    copy_nodes(attempt->lost, verdict, node_is_lost);
    copy_nodes(attempt->silent, verdict, node_is_silent);
    copy_nodes(attempt->bad, verdict, node_is_bad);
}

void conclude_nodes(struct attempt *attempt, const struct evidence *evidence)
{
    copy_nodes(attempt->nodes, &(struct verdict){.evidence = evidence}, node_is_any);
}

static void write_progress(cJSON *out, const char *name, const char *date_name,
                           const struct progress_line *line, const struct evidence *evidence)
{
    json_set_text(out, name, line->time ? line->text : NULL);
    json_set_date(out, date_name, line->time ? evidence_date(evidence, line->time) : 0);
}

void conclude_step(struct attempt *attempt, struct monitor *monitor, struct buf *report,
                   cJSON *details)
{
    struct evidence *evidence = &monitor->evidence;
    struct verdict verdict;
    struct buf text = {0};

    verdict_make(&verdict, evidence);
    attempt->end = evidence->end_date;
    attempt->tasks = evidence->world_size;
    attempt->node_count = evidence->node_count;
    attempt->outcome = verdict.outcome;
    attempt->kind = verdict.kind;
    attempt->exit_code = verdict.exit_code;
    attempt->stop = verdict.stop;
    attempt->made_progress = monitor->stall.has_match;
    attempt->steps = monitor->training.span;
    if (attempt->steps.series)
        attempt->last_step_at =
            evidence->end_date - (monitor->clock.elapsed - monitor->training.last_at) / 1000;
    if (monitor->settings->only_records)
        attempt->exit_code = evidence->slurm_code;
    TEXT_COPY(attempt->rule, text_or_empty(verdict.rule));
    conclude_nodes(attempt, evidence);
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
    write_progress(details, "first_progress", "first_progress_at", &monitor->first_progress,
                   evidence);
    write_progress(details, "progress", "progress_at", &monitor->last_progress, evidence);
    looks_write_json(details, &monitor->looks);
    buf_free(&text);
    verdict_free(&verdict);
}

static void end_now(struct attempt *attempt, int code)
{
    attempt->end = clock_date();
    if (attempt->start > attempt->end)
        attempt->start = attempt->end;
    attempt->exit_code = code;
    attempt->outcome = code ? OUTCOME_FAILED : OUTCOME_COMPLETED;
    TEXT_COPY(attempt->rule, "no-evidence");
}

void conclude_startup(struct attempt *attempt, const struct step_end *end)
{
    end_now(attempt, end->code);
    attempt->gpus = end->gpus;
    attempt->failed_to_start = end->failed;
    attempt->was_refused = end->was_refused;
    if (end->failed)
        TEXT_COPY(attempt->rule, "start-up");
    TEXT_COPY(attempt->cause, end->failed ? end->failure.text : "the step was not watched");
    TEXT_COPY(attempt->nodes, end->nodes);
    /*
     * When a slurmd does not answer, srun kills the tasks on the other nodes. It then makes its
     * exit code of an error number, which no signal has.
     */
    if (end->code > 128 + NSIG) {
        attempt->failed_to_launch = true;
        TEXT_COPY(attempt->cause, "Slurm could not launch the step");
        return;
    }
    /* scancel kills the tasks of every node. What kills those of a few is a fault of these. */
    if (2 * end->killed_nodes > attempt->node_count || (!end->failed && end->code > 128)) {
        attempt->stop = STOP_KILL;
        attempt->outcome = OUTCOME_CANCELLED;
        attempt->cause[0] = '\0';
        return;
    }
    if (end->failed)
        attempt->failed_at = attempt->start;
    attempt->has_own_error = end->failing[0] != '\0';
    TEXT_COPY(attempt->lost, end->missing);
    TEXT_COPY(attempt->blamed, end->failing[0] ? end->failing : end->missing);
}

void conclude_without_srun(struct attempt *attempt, int code)
{
    bool has_step = attempt->step_id != NO_STEP;

    end_now(attempt, code);
    TEXT_COPY(attempt->cause, has_step ? "srun ended with no verdict" : "srun made no step");
    if (code == 128 + SIGKILL || code == 128 + SIGTERM)
        attempt->stop = STOP_KILL;
    /* If srun could not end the step, its nodes do that once they miss it. */
    if (has_step)
        attempt->wait_ms = SELF_KILL_MS;
}
