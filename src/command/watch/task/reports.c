#include "watch/task/reports.h"

#include <string.h>
#include <sys/wait.h>

#include "util/clock.h"
#include "util/text.h"
#include "watch/output/cause.h"
#include "watch/task/takers.h"

/* From a kill for memory until its victim has gone, and until its parent has said so. */
#define DYING_MS 60000
#define NOTICED_MS 10000

static bool has_workers(const struct slot *slot)
{
    return slot->is_launcher ||
           (slot->survey.workers.count && slot->survey.workers.items[0].world_size);
}

static void find_cause(struct cause *cause, const struct node_part *node, uint32_t local_rank)
{
    const struct slot *slot = board_slot(node, local_rank);
    struct output output = {
        .rank = slot->rank, .is_launcher = has_workers(slot), .now = clock_now()};
    struct buf copies[STREAMS] = {{0}};

    for (int i = 0; i < STREAMS; i++) {
        output.streams[i] = tail_read(&slot->tails[i], &copies[i]);
        output.streams[i].is_shared = board_shares_file(node, local_rank, i);
    }
    cause_find(cause, &output);
    for (int i = 0; i < STREAMS; i++)
        buf_free(&copies[i]);
}

static bool was_killed_for_memory(const struct ending *ending, const struct memory_kills *kills)
{
    int64_t now = clock_now();
    int64_t told = now - ending->cause.age;
    uint32_t killed = ending->kind == ENDED_SIGNAL ? SIGKILL : 128 + SIGKILL;

    if (ending->code == killed)
        return kills->last_own && now - kills->last_own <= DYING_MS;
    return kills->last && cause_tells_of_kill(&ending->cause) && told - kills->last <= NOTICED_MS;
}

/* Of several workers, the one that does not wait for the others is the one of interest. */
static void add_place(struct ending *ending, const struct survey *survey)
{
    const struct worker_place *found = survey->places;
    uint32_t elsewhere = 0;

    for (uint32_t i = 0; i < survey->workers.count; i++)
        if (!survey->places[i].awaits_peers && !elsewhere++)
            found = &survey->places[i];
    if (!(found->flags & PLACE_FROM_STACK))
        return;
    TEXT_COPY(ending->place, found->place);
    if (!elsewhere)
        ending->flags |= ENDING_AWAITS_PEERS;
    if (elsewhere == 1 && survey->workers.items[0].world_size &&
        !(ending->cause.flags & CAUSE_HAS_WORKER)) {
        ending->cause.worker = found->rank;
        ending->cause.flags |= CAUSE_HAS_WORKER;
    }
}

void report_ending(struct ending *ending, const struct node_part *node, uint32_t local_rank,
                   bool still_runs)
{
    const struct slot *slot = board_slot(node, local_rank);
    struct cause *cause = &ending->cause;

    *ending =
        (struct ending){.rank = slot->rank, .kind = ENDED_TERMINATED, .peak_mb = slot->peak_mb};
    if (!still_runs) {
        if (WIFSIGNALED(slot->status))
            ending->kind = ENDED_SIGNAL;
        else
            ending->kind = ENDED_EXIT;
        ending->code = (uint32_t)(WIFSIGNALED(slot->status) ? WTERMSIG(slot->status)
                                                            : WEXITSTATUS(slot->status));
    }
    find_cause(cause, node, local_rank);
    cause_fit_ending(cause, ending->kind, ending->code);
    if (still_runs)
        add_place(ending, &slot->survey);
    /* Without an error, the last line is shown only for a rank that failed. */
    if (!ending->code && !cause->text[0])
        cause->quote_count = 0;
    if (ending->code && was_killed_for_memory(ending, &slot->memory))
        ending->flags |= ENDING_NO_MEMORY;
    if (cause->flags & CAUSE_LAUNCHER)
        ending->flags |= ENDING_LAUNCHER;
    if (!slot->tails[STREAM_ERR].written)
        ending->flags |= ENDING_NO_OUTPUT;
}

void report_places(struct stack_report *report, const struct node_part *node, uint32_t local_rank)
{
    const struct slot *slot = board_slot(node, local_rank);

    find_cause(&report->cause, node, local_rank);
    report->count = slot->survey.workers.count;
    memcpy(report->workers, slot->survey.places, report->count * sizeof *report->workers);
    if (!report->count)
        report->workers[report->count++] =
            (struct worker_place){.rank = slot->rank, .place = "in a place that could not be read"};
}

struct handlers report_handlers(const struct node_part *node, int64_t printed_at)
{
    struct handlers handlers = {printed_at ? (uint32_t)(clock_now() - printed_at) : NO_AGE, 1, 1,
                                1};
    struct tree all = tree_read_node();

    for (uint32_t i = 0; i < node->shared.tasks; i++) {
        const struct slot *slot = board_slot(node, i);
        if (slot->has_ended)
            continue;
        struct tree tree =
            board_is_running(slot) ? tree_below(&all, slot->program) : (struct tree){0};
        handlers.usr1 &= takers_exist(&tree, SIGUSR1);
        handlers.usr2 &= takers_exist(&tree, SIGUSR2);
        handlers.term &= takers_exist(&tree, SIGTERM);
        tree_free(&tree);
    }
    tree_free(&all);
    return handlers;
}

struct training_lines report_training_lines(const struct node_part *node)
{
    struct training_lines lines = {0};

    for (uint32_t i = 0; i < node->shared.tasks; i++)
        training_lines_merge(&lines, &board_slot(node, i)->training);
    return lines;
}

static uint32_t find_age(int64_t time)
{
    return time ? (uint32_t)((clock_now() - time) / 1000) : NO_AGE;
}

struct training_report report_training(const struct node_part *node)
{
    const struct training_lines lines = report_training_lines(node);

    return (struct training_report){
        .span = lines.span,
        .first_age = find_age(lines.first_at),
        .last_age = find_age(lines.last_at),
        .finite_age = find_age(lines.finite_at),
        .not_finite_seconds = (uint32_t)((lines.not_finite_at - lines.not_finite_since) / 1000),
        .has_progress_text = board_head(node)->bulletin.progress.has_text};
}
