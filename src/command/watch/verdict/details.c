#include "watch/verdict/details.h"

#include "base/json.h"
#include "watch/verdict/report.h"
#include "watch/verdict/words.h"

#define GROUPS_MAX 20U

/*
 * A task's number is no rank under a launcher, so there only the workers that we know are listed.
 */
static void add_culprits(cJSON *out, const struct verdict *verdict)
{
    const struct group *odd = verdict->stall_groups;
    cJSON *ranks = json_set_array(out, "ranks");

    FOR_EACH_RANK (rank, verdict->evidence) {
        if (!verdict->is_culprit || !verdict->is_culprit[rank->number])
            continue;
        if (rank->time && rank->worker != NO_RANK)
            json_set_number(ranks, NULL, rank->worker);
        else if (!verdict->evidence->has_launcher)
            json_set_number(ranks, NULL, rank->number);
    }
    if (verdict->wording == SAYS_STALL && groups_have_odd_one(odd, verdict->stall_group_count))
        for (size_t i = 0; i < odd->count && !odd->first->is_unranked; i++)
            json_set_number(ranks, NULL, odd->first[i].rank);
}

static void add_groups(cJSON *out, const struct verdict *verdict)
{
    struct grouping ranks = report_group_ranks(verdict);
    struct buf ending = {0};
    cJSON *groups = json_set_array(out, "groups");

    for (size_t i = 0; i < ranks.count; i++) {
        if (i == GROUPS_MAX - 1)
            i = ranks.count - 1;
        const struct rank *rank = report_example(verdict, &ranks.groups[i]);
        cJSON *group = json_set_object(groups, NULL);
        group_write_json(group, &ranks.groups[i]);
        buf_truncate(&ending, 0);
        words_write_ending(&ending, rank);
        json_set_text(group, "ending", buf_text(&ending));
        json_set_text(group, "cause", rank->cause);
        json_set_text(group, "place", rank->place);
    }
    buf_free(&ending);
    grouping_free(&ranks);
}

static void add_health(cJSON *out, const struct evidence *evidence)
{
    struct grouping answers = report_group_health(evidence, HEALTH_GOOD);
    struct buf nodes = {0};
    cJSON *health = json_set_array(out, "health");

    for (size_t i = 0; i < answers.count; i++) {
        const struct position *first = answers.groups[i].first;
        const struct health_answer *answer = first->source;
        buf_truncate(&nodes, 0);
        group_write_nodes(&nodes, &answers.groups[i], 0);
        cJSON *group = json_set_object(health, NULL);
        json_set_text(group, "nodes", buf_text(&nodes));
        json_set_text(group, "source", health_source_name((enum health_source)first->key));
        json_set_text(group, "state", first->place ? health_state_name(answer->state) : "ignored");
        json_set_text(group, "text", answer->text);
    }
    buf_free(&nodes);
    grouping_free(&answers);
}

void details_write(cJSON *out, const struct verdict *verdict)
{
    add_culprits(out, verdict);
    add_groups(out, verdict);
    add_health(out, verdict->evidence);
}
