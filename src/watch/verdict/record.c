#include "watch/verdict/record.h"

#include <stdlib.h>

#include "util/json.h"
#include "util/text.h"
#include "watch/verdict/evidence.h"
#include "watch/verdict/words.h"

#define GROUPS_MAX 20U

static const char *const outcome_names[OUTCOMES] = {[OUTCOME_COMPLETED] = "completed",
                                                    [OUTCOME_FAILED] = "failed",
                                                    [OUTCOME_STALLED] = "stalled",
                                                    [OUTCOME_NODE_LOST] = "node-lost",
                                                    [OUTCOME_CANCELLED] = "cancelled"};

static const char *const kind_names[FAULT_KINDS] = {[FAULT_UNKNOWN] = "unknown",
                                                    [FAULT_HARDWARE] = "hardware",
                                                    [FAULT_NETWORK] = "network",
                                                    [FAULT_MEMORY] = "memory",
                                                    [FAULT_PROGRAM] = "program"};

static void add_text(struct buf *out, const char *name, const char *text)
{
    buf_printf(out, ", \"%s\": ", name);
    json_add_text(out, text);
}

/* Empties `text`. */
static void add_buffer(struct buf *out, const char *name, struct buf *text)
{
    add_text(out, name, buf_text(text));
    buf_free(text);
}

static void add_date(struct buf *out, const char *name, const struct history *history, int64_t time)
{
    struct tm local = history_date(history, time);
    long minutes = labs(local.tm_gmtoff) / 60;
    char date[32];

    strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S", &local);
    buf_printf(out, ", \"%s\": \"%s%c%02ld:%02ld\"", name, date, local.tm_gmtoff < 0 ? '-' : '+',
               minutes / 60, minutes % 60);
}

static void add_rank(struct buf *ranks, uint32_t rank)
{
    buf_printf(ranks, "%s%u", ranks->len ? ", " : "", rank);
}

/* A lost node has not said how its ranks ended, so they are the ones with no event. */
static void write_lost_ranks(struct buf *ranks, const struct verdict *verdict)
{
    const struct history *history = verdict->history;
    bool *is_elsewhere = calloc(history->world_size + 1, sizeof *is_elsewhere);

    for (size_t i = 0; is_elsewhere && i < history->count; i++)
        is_elsewhere[history->events[i].rank] = verdict->roles.of[i] != ROLE_CULPRIT;
    for (uint32_t rank = 0; is_elsewhere && !verdict->has_launcher && rank < history->world_size;
         rank++)
        if (!is_elsewhere[rank])
            add_rank(ranks, rank);
    free(is_elsewhere);
}

/*
 * A task's number is no rank under a launcher, so there only the workers that we know are listed.
 */
static void write_culprit_ranks(struct buf *ranks, const struct verdict *verdict)
{
    struct group culprits = verdict_gather(verdict, ROLE_BIT(ROLE_CULPRIT));

    for (size_t i = 0; i < culprits.count; i++) {
        const struct event *event = culprits.first[i].source;
        if (event->worker)
            add_rank(ranks, event->worker - 1);
        else if (!verdict->has_launcher)
            add_rank(ranks, event->rank);
    }
    free((void *)culprits.first);
}

static void add_culprits(struct buf *out, const struct verdict *verdict)
{
    const struct group *odd = verdict->stall_groups;
    struct buf text = {0};

    if (verdict->finding == FOUND_LOST_NODE)
        write_lost_ranks(&text, verdict);
    else if (verdict->finding != FOUND_STALL)
        write_culprit_ranks(&text, verdict);
    else if (groups_have_odd_one(odd, verdict->stall_group_count) && !odd->first->is_unranked)
        for (size_t i = 0; i < odd->count; i++)
            add_rank(&text, odd->first[i].rank);
    buf_printf(out, ", \"ranks\": [%s]", buf_text(&text));
    buf_free(&text);
    verdict_write_nodes(&text, verdict, 0);
    add_buffer(out, "nodes", &text);
}

static void add_groups(struct buf *out, const struct verdict *verdict)
{
    struct evidence evidence;
    struct buf ending = {0};

    evidence_gather(&evidence, verdict);
    buf_puts(out, ", \"groups\": [");
    for (size_t i = 0; i < evidence.count; i++) {
        if (i == GROUPS_MAX - 1)
            i = evidence.count - 1;
        const struct event *event = evidence_example(verdict, &evidence.groups[i]);
        buf_puts(out, i ? ", {" : "{");
        group_write_json(out, &evidence.groups[i]);
        words_write_ending(&ending, event);
        add_buffer(out, "ending", &ending);
        add_text(out, "cause", event->cause);
        add_text(out, "place", event->place);
        buf_puts(out, "}");
    }
    buf_puts(out, "]");
    evidence_free(&evidence);
}

void record_begin(struct buf *out, const struct verdict *verdict, const char *failure)
{
    const struct history *history = verdict->history;
    struct buf text = {0};

    buf_printf(out, "{\"job\": %u, \"step\": %u, \"attempt\": %u", history->job_id,
               history->step_id, history->attempt);
    add_date(out, "start", history, history->start);
    add_date(out, "end", history, history->end);
    add_text(out, "outcome", outcome_names[verdict->outcome]);
    buf_printf(out, ", \"exit_code\": %d", verdict->exit_code);
    add_culprits(out, verdict);
    buf_puts(&text, text_or_empty(failure));
    words_write_cause(&text, verdict);
    add_buffer(out, "cause", &text);
    add_text(out, "kind", kind_names[verdict->kind]);
    words_write_verdict(&text, verdict);
    add_buffer(out, "verdict", &text);
    add_groups(out, verdict);
}

void record_end(struct buf *out, const char *next)
{
    add_text(out, "next", next);
    buf_puts(out, "}\n");
}
