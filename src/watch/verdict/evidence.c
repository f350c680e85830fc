#include "watch/verdict/evidence.h"

#include <stdlib.h>
#include <string.h>

#include "job/fold.h"
#include "util/text.h"
#include "watch/verdict/words.h"

#define GROUPS_SHOWN 8U
#define CAUSE_SHOWN 160

static uint64_t key_of(const struct event *event, bool is_culprit)
{
    return (uint64_t)event->shape << 32 | (uint64_t)is_culprit << 16 | (uint64_t)event->kind << 8 |
           event->code;
}

void evidence_gather(struct evidence *evidence, const struct verdict *verdict)
{
    const struct history *history = verdict->history;
    size_t count = history->count;

    *evidence = (struct evidence){.positions = calloc(count + 1, sizeof *evidence->positions)};
    if (!evidence->positions || !verdict->roles.of)
        return;
    for (size_t i = 0; i < count; i++) {
        const struct event *event = &history->events[i];
        evidence->positions[i] =
            (struct position){.rank = event->rank,
                              .node = history->nodes[event->node].name,
                              .key = key_of(event, verdict->roles.of[i] == ROLE_CULPRIT),
                              .place = event->place,
                              .source = event};
    }
    evidence->groups = groups_make(evidence->positions, count, &evidence->count);
    for (size_t i = 0, front = 0; i < evidence->count && front < GROUPS_SHOWN; i++) {
        const struct group group = evidence->groups[i];
        if (verdict->roles.of[(const struct event *)group.first->source - history->events] !=
            ROLE_CULPRIT)
            continue;
        memmove(&evidence->groups[front + 1], &evidence->groups[front], (i - front) * sizeof group);
        evidence->groups[front++] = group;
    }
}

void evidence_free(struct evidence *evidence)
{
    free(evidence->positions);
    free(evidence->groups);
}

const struct event *evidence_example(const struct verdict *verdict, const struct group *group)
{
    const struct event *found = group->first->source;

    for (size_t i = 0; i < group->count; i++) {
        const struct event *event = group->first[i].source;
        if (event == verdict->witness && (*event->quote || !*event->cause))
            return event;
        /* In a very large step only some ranks of a group have kept their lines. */
        if (*event->quote && (!*found->quote || event->onset < found->onset))
            found = event;
    }
    return found;
}

static void write_duration(struct buf *out, int64_t milliseconds)
{
    unsigned seconds = (unsigned)(milliseconds / 1000);

    if (seconds >= 3600)
        buf_printf(out, "%u h %u min", seconds / 3600, seconds / 60 % 60);
    else if (seconds >= 60)
        buf_printf(out, "%u min %u s", seconds / 60, seconds % 60);
    else
        buf_printf(out, "%u s", seconds);
}

static void write_heading(struct buf *out, const struct verdict *verdict)
{
    const struct history *history = verdict->history;
    int64_t time = history->end;
    char date[32];

    if (verdict->roles.first_failure)
        time = verdict->roles.first_failure;
    else if (history->end_reason != END_NOT_BY_US)
        time = history->terminated;
    struct tm local = history_date(history, time);
    strftime(date, sizeof date, "%Y-%m-%d %H:%M:%S", &local);
    buf_printf(out, "step %u.%u failed at %s, after ", history->job_id, history->step_id, date);
    write_duration(out, time - history->start);
    buf_puts(out, "\n");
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
    const struct event *event = evidence_example(verdict, group);
    struct tm local = history_date(verdict->history, event->time);

    buf_puts(out, "  ");
    group_write_subject(out, group, verdict->has_launcher ? "task" : "rank", true);
    buf_puts(out, ": ");
    words_write_ending(out, event);
    buf_printf(out, " at %02d:%02d:%02d", local.tm_hour, local.tm_min, local.tm_sec);
    if (event->flags & ENDING_WITH_SUPERVISOR)
        buf_puts(out, ", with its supervisor");
    if (*event->place)
        buf_printf(out, ", %s", event->place);
    if (*event->cause && !(with_quote && *event->quote))
        write_short_cause(out, event->cause);
    buf_puts(out, "\n");
    for (const char *line = event->quote; with_quote && *line; line += strcspn(line, "\n") + 1)
        buf_printf(out, "    | %.*s\n", (int)strcspn(line, "\n"), line);
}

static void write_lost_nodes(struct buf *out, const struct history *history)
{
    int64_t last = 0;

    for (uint32_t i = 0; i < history->node_count; i++)
        if (history->nodes[i].lost > last)
            last = history->nodes[i].lost;
    if (!last)
        return;
    struct tm local = history_date(history, last);
    buf_puts(out, "  ");
    history_write_lost_nodes(out, history, FOLD_BYTES);
    buf_printf(out, ": last answered at %02d:%02d:%02d\n", local.tm_hour, local.tm_min,
               local.tm_sec);
}

static void write_hint(struct buf *out, const struct verdict *verdict)
{
    bool lacks_text = verdict->finding == FOUND_FIRST_EXIT || verdict->finding == FOUND_ONLY_EXITS;
    const char *advice = words_stack_advice(verdict->history->standstill.place_flags);

    if (advice && verdict->finding == FOUND_STALL)
        buf_printf(out, "  %s\n", advice);
    if (lacks_text && verdict->history->world_size > 1 &&
        verdict->witness->flags & ENDING_NO_OUTPUT)
        buf_puts(out, "  no error output passed us; if a script sends it to a file, use "
                      "srun -o log.%t instead, which lets us read the error\n");
}

void evidence_write(struct buf *out, const struct verdict *verdict)
{
    struct evidence evidence;

    if (verdict->finding == FOUND_NOTHING)
        return;
    write_heading(out, verdict);
    write_lost_nodes(out, verdict->history);
    evidence_gather(&evidence, verdict);
    for (size_t i = 0; i < evidence.count; i++) {
        /* The largest group is last, and it shows what the victims have said. */
        if (i == GROUPS_SHOWN - 1 && evidence.count > GROUPS_SHOWN) {
            buf_printf(out, "  %zu more groups\n", evidence.count - GROUPS_SHOWN);
            i = evidence.count - 1;
        }
        write_group(out, verdict, &evidence.groups[i], i == 0);
    }
    evidence_free(&evidence);
    write_hint(out, verdict);
}
