#include "watch/verdict/details.h"

#include "base/json.h"
#include "watch/verdict/report.h"
#include "watch/verdict/words.h"

#define GROUPS_MAX 20U

static void add_rank(struct buf *out, uint32_t rank)
{
    bool is_first = out->len && out->data[out->len - 1] == '[';

    buf_printf(out, "%s%u", is_first ? "" : ", ", rank);
}

/* A task's number is no rank under a launcher, so there only the workers that we know are listed.
 */
static void add_culprits(struct buf *out, const struct verdict *verdict)
{
    const struct group *odd = verdict->stall_groups;

    buf_puts(out, "\"ranks\": [");
    FOR_EACH_RANK (rank, verdict->evidence) {
        if (!verdict->is_culprit || !verdict->is_culprit[rank->number])
            continue;
        if (rank->time && rank->worker != NO_RANK)
            add_rank(out, rank->worker);
        else if (!verdict->evidence->has_launcher)
            add_rank(out, rank->number);
    }
    if (verdict->wording == SAYS_STALL && groups_have_odd_one(odd, verdict->stall_group_count))
        for (size_t i = 0; i < odd->count && !odd->first->is_unranked; i++)
            add_rank(out, odd->first[i].rank);
    buf_puts(out, "]");
}

static void add_groups(struct buf *out, const struct verdict *verdict)
{
    struct grouping ranks = report_group_ranks(verdict);
    struct buf ending = {0};

    buf_puts(out, ", \"groups\": [");
    for (size_t i = 0; i < ranks.count; i++) {
        if (i == GROUPS_MAX - 1)
            i = ranks.count - 1;
        const struct rank *rank = report_example(verdict, &ranks.groups[i]);
        buf_puts(out, i ? ", {" : "{");
        group_write_json(out, &ranks.groups[i]);
        buf_truncate(&ending, 0);
        words_write_ending(&ending, rank);
        json_add_member(out, "ending", buf_text(&ending));
        json_add_member(out, "cause", rank->cause);
        json_add_member(out, "place", rank->place);
        buf_puts(out, "}");
    }
    buf_puts(out, "]");
    buf_free(&ending);
    grouping_free(&ranks);
}

static void add_health(struct buf *out, const struct evidence *evidence)
{
    struct grouping answers = report_group_health(evidence, HEALTH_GOOD);
    struct buf nodes = {0};

    buf_puts(out, ", \"health\": [");
    for (size_t i = 0; i < answers.count; i++) {
        const struct position *first = answers.groups[i].first;
        const struct health_answer *answer = first->source;
        buf_truncate(&nodes, 0);
        group_write_nodes(&nodes, &answers.groups[i], 0);
        buf_puts(out, i ? ", {\"nodes\": " : "{\"nodes\": ");
        json_add_text(out, buf_text(&nodes));
        json_add_member(out, "source", health_source_name((enum health_source)first->key));
        json_add_member(out, "state", first->place ? health_state_name(answer->state) : "ignored");
        json_add_member(out, "text", answer->text);
        buf_puts(out, "}");
    }
    buf_puts(out, "]");
    buf_free(&nodes);
    grouping_free(&answers);
}

void details_write(struct buf *out, const struct verdict *verdict)
{
    add_culprits(out, verdict);
    add_groups(out, verdict);
    add_health(out, verdict->evidence);
}
