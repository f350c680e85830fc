#include "watch/verdict/report.h"

#include <stdlib.h>
#include <string.h>

#include "job/fold.h"
#include "util/text.h"
#include "watch/verdict/words.h"

#define GROUPS_SHOWN 8U
#define ANSWERS_SHOWN 4U
#define CAUSE_SHOWN 160

static uint64_t key_of(const struct rank *rank, bool is_culprit)
{
    return (uint64_t)rank->shape << 32 | (uint64_t)is_culprit << 16 | (uint64_t)rank->ending << 8 |
           rank->code;
}

struct grouping report_group_ranks(const struct verdict *verdict)
{
    const struct group all = verdict_gather(verdict, ~STATE_BIT(RANK_UNHEARD));
    struct grouping result = {.positions = (struct position *)all.first};
    size_t count = 0;

    for (size_t i = 0; i < all.count; i++) {
        struct position position = all.first[i];
        const struct rank *rank = position.source;
        position.key = key_of(rank, verdict->is_culprit[rank->number]);
        position.place = rank->place;
        if (rank->time)
            result.positions[count++] = position;
    }
    result.groups = groups_make(result.positions, count, &result.count);
    for (size_t i = 0, front = 0; i < result.count && front < GROUPS_SHOWN; i++) {
        const struct group group = result.groups[i];
        if (!verdict->is_culprit[group.first->rank])
            continue;
        memmove(&result.groups[front + 1], &result.groups[front], (i - front) * sizeof group);
        result.groups[front++] = group;
    }
    return result;
}

struct grouping report_group_health(const struct evidence *evidence, enum health_state least)
{
    struct grouping result = {
        .positions = calloc(evidence->node_count + 1, HEALTH_SOURCES * sizeof *result.positions)};
    size_t count = 0;

    for (uint32_t i = 0; result.positions && i < evidence->node_count; i++) {
        for (int source = 0; source < HEALTH_SOURCES; source++) {
            const struct health_answer *answer = &evidence->nodes[i].health.answers[source];
            /* What fails everywhere is one group, whatever it says on each node. */
            bool is_one = evidence->fails_everywhere[source] && answer->state == HEALTH_BAD;
            if (answer->state >= least)
                result.positions[count++] =
                    (struct position){.rank = i,
                                      .node = evidence->nodes[i].name,
                                      .key = (uint64_t)source,
                                      .place = is_one ? NULL : answer->text,
                                      .frames = health_state_name(answer->state),
                                      .source = answer};
        }
    }
    result.groups = groups_make(result.positions, count, &result.count);
    return result;
}

void grouping_free(struct grouping *grouping)
{
    free(grouping->positions);
    free(grouping->groups);
}

const struct rank *report_example(const struct verdict *verdict, const struct group *group)
{
    const struct rank *found = group->first->source;

    for (size_t i = 0; i < group->count; i++) {
        const struct rank *rank = group->first[i].source;
        if (rank == verdict->witness && (*rank->quote || !*rank->cause))
            return rank;
        /* In a very large step only some ranks of a group have kept their lines. */
        if (*rank->quote && (!*found->quote || rank->onset < found->onset))
            found = rank;
    }
    return found;
}

int64_t report_trouble_time(const struct evidence *evidence)
{
    if (evidence->first_failure)
        return evidence->first_failure;
    if (evidence->terminated)
        return evidence->terminated;
    return evidence->end;
}

static void write_time(struct buf *out, const struct evidence *evidence, const char *format,
                       int64_t time)
{
    text_add_date(out, format, evidence_date(evidence, time));
}

static void write_short_cause(struct buf *out, const char *cause)
{
    size_t len = strnlen(cause, CAUSE_SHOWN);

    /* The cut must not fall inside a character. */
    while (len && cause[len] && !text_char_length(cause + len))
        len--;
    buf_printf(out, ": %.*s%s", (int)len, cause, cause[len] ? "..." : "");
}

static void write_group(struct buf *out, const struct verdict *verdict, const struct group *group,
                        bool with_quote)
{
    const struct rank *rank = report_example(verdict, group);

    buf_puts(out, "  ");
    group_write_subject(out, group, words_noun(verdict->evidence), true);
    buf_puts(out, ": ");
    words_write_ending(out, rank);
    write_time(out, verdict->evidence, " at %T", rank->time);
    if (rank->flags & ENDING_WITH_SUPERVISOR)
        buf_puts(out, ", with its supervisor");
    if (*rank->place)
        buf_printf(out, ", %s", rank->place);
    if (*rank->cause && !(with_quote && *rank->quote))
        write_short_cause(out, rank->cause);
    buf_puts(out, "\n");
    for (const char *line = rank->quote; with_quote && *line; line += strcspn(line, "\n") + 1)
        buf_printf(out, "    | %.*s\n", (int)strcspn(line, "\n"), line);
}

static void write_ranks(struct buf *out, const struct verdict *verdict)
{
    struct grouping ranks = report_group_ranks(verdict);

    for (size_t i = 0; i < ranks.count; i++) {
        /* The largest group is last, and it shows what the victims have said. */
        if (i == GROUPS_SHOWN - 1 && ranks.count > GROUPS_SHOWN) {
            buf_printf(out, "  %zu more groups\n", ranks.count - GROUPS_SHOWN);
            i = ranks.count - 1;
        }
        write_group(out, verdict, &ranks.groups[i], i == 0);
    }
    grouping_free(&ranks);
}

static void write_lost_nodes(struct buf *out, const struct verdict *verdict)
{
    const struct evidence *evidence = verdict->evidence;
    int64_t last = 0;

    for (uint32_t i = 0; i < evidence->node_count; i++)
        if (evidence->nodes[i].lost > last)
            last = evidence->nodes[i].lost;
    if (!last)
        return;
    buf_puts(out, "  ");
    verdict_write_nodes(out, verdict, node_is_lost, FOLD_BYTES);
    write_time(out, evidence, ": last answered at %T\n", last);
}

static void write_health(struct buf *out, const struct evidence *evidence)
{
    struct grouping answers = report_group_health(evidence, HEALTH_NOTE);

    for (size_t i = 0; i < answers.count && i < ANSWERS_SHOWN; i++) {
        const struct position *first = answers.groups[i].first;
        const struct health_answer *answer = first->source;
        buf_puts(out, "  ");
        group_write_nodes(out, &answers.groups[i], FOLD_BYTES);
        if (!first->place)
            buf_printf(out, ": %s fails on most nodes, so it says nothing about any of them",
                       health_source_name((enum health_source)first->key));
        else if (answer->state == HEALTH_BAD && !health_is_hardware((enum health_source)first->key))
            buf_printf(out, ": %s failed", health_source_name((enum health_source)first->key));
        buf_printf(out, ": %s\n", answer->text);
    }
    if (answers.count > ANSWERS_SHOWN)
        buf_printf(out, "  %zu more answers from the nodes\n", answers.count - ANSWERS_SHOWN);
    grouping_free(&answers);
}

static void write_hint(struct buf *out, const struct verdict *verdict)
{
    const struct rank *witness = verdict->witness;
    const char *advice = words_stack_advice(verdict->evidence->standstill.place_flags);

    if (advice && verdict->wording == SAYS_STALL)
        buf_printf(out, "  %s\n", advice);
    if (witness && witness->state == RANK_SILENT && witness->flags & ENDING_NO_OUTPUT &&
        verdict->evidence->world_size > 1)
        buf_puts(out, "  no error output passed us; if a script sends it to a file, use "
                      "srun -o log.%t instead, which lets us read the error\n");
}

void report_write(struct buf *out, const struct verdict *verdict)
{
    const struct evidence *evidence = verdict->evidence;

    if (verdict->wording == SAYS_NOTHING)
        return;
    buf_printf(out, "step %u.%u failed at ", evidence->job_id, evidence->step_id);
    write_time(out, evidence, "%F %T, after ", report_trouble_time(evidence));
    text_add_duration(out, (report_trouble_time(evidence) - evidence->start) / 1000);
    buf_puts(out, "\n");
    write_lost_nodes(out, verdict);
    write_ranks(out, verdict);
    write_health(out, evidence);
    write_hint(out, verdict);
}
