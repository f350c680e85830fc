/*
 * Nodes tell srun of their output now and then. Once that stops, srun asks them again and again
 * where their ranks are, and each says how long it has seen no progress. The step has stood still
 * for the shortest of those times. A suspended job answers nothing, so nothing follows.
 */
#include "watch/step/stall.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"
#include "watch/output/cause.h"
#include "watch/verdict/words.h"

#define QUIET_PERIODS 2
/* After this we go on without the tasks that have not answered. */
#define ANSWER_MS 20000

void stall_free(struct stall *stall)
{
    for (size_t i = 0; i < stall->standstill.count; i++)
        free((char *)stall->standstill.positions[i].place);
    free(stall->standstill.positions);
    stall->standstill = (struct standstill){0};
}

void stall_note_progress(struct stall *stall, int64_t now)
{
    stall->quiet_since = now;
    stall->has_asked = stall->is_asking = stall->is_reported = false;
    stall->mute_since = 0;
}

void stall_take_activity(struct stall *stall, const struct activity *activity, int64_t now)
{
    stall->has_match |= activity->matched != 0;
    if (activity->matched || !stall->has_match)
        stall_note_progress(stall, now);
}

/* Keeps a copy of the place and the error, in one allocation. */
static void add_position(struct standstill *standstill, struct position position)
{
    struct position *positions =
        array_grow(standstill->positions, standstill->count, sizeof *positions);
    char *copy;

    if (positions)
        standstill->positions = positions;
    if (!positions ||
        asprintf(&copy, "%s%c%s", position.place, '\0', text_or_empty(position.error)) < 0)
        return;
    position.place = copy;
    position.error = copy + strlen(copy) + 1;
    positions[standstill->count++] = position;
}

static void add_error(struct position *position, const struct cause *cause)
{
    /* A rank that has gone on to a collective has survived its exception. */
    bool went_on = cause->flags & CAUSE_OUTLIVED || position->awaits_peers;

    position->error = cause->text;
    if (cause->kind < FAULT_SETUP)
        position->fault = (uint8_t)cause->kind;
    position->error_is_own =
        cause->flags & CAUSE_EXCEPTION && !cause_is_victims(cause->meaning) && !went_on;
    if (!position->error_is_own && cause->earlier_kind == FAULT_HARDWARE) {
        position->error = cause->earlier;
        position->fault = FAULT_HARDWARE;
        position->error_is_own = true;
    }
    position->key = cause_shape(position->error);
}

void stall_take_answer(struct stall *stall, const struct watched_node *node,
                       const struct stack_report *answer)
{
    uint32_t still = stall->has_match ? answer->unmatched_ms : answer->still_ms;

    if (!stall->is_asking || answer->serial != stall->serial)
        return;
    stall->answers++;
    if (still < stall->still)
        stall->still = still;
    for (const struct worker_place *at = answer->workers; at < answer->workers + answer->count;
         at++) {
        struct position position = {.rank = at->rank,
                                    .node = node->name,
                                    .source = node,
                                    .place = at->place,
                                    .is_unranked = at->flags & PLACE_UNRANKED,
                                    .awaits_peers = at->awaits_peers};
        if (!(answer->cause.flags & CAUSE_HAS_WORKER) || answer->cause.worker == at->rank)
            add_error(&position, &answer->cause);
        stall->standstill.place_flags |= at->flags;
        add_position(&stall->standstill, position);
    }
}

static enum stall_step ask(struct stall *stall, int64_t now)
{
    stall_free(stall);
    stall->serial++;
    stall->is_asking = stall->has_asked = true;
    stall->answers = 0;
    stall->still = INT64_MAX;
    stall->asked_at = now;
    return STALL_ASKS;
}

static void add_ended_ranks(struct standstill *standstill, const struct evidence *evidence)
{
    char place[32];

    FOR_EACH_RANK (rank, evidence) {
        if (!rank->time)
            continue;
        snprintf(place, sizeof place, "exited with %d", rank_exit_code(rank));
        add_position(standstill, (struct position){.rank = rank->number,
                                                   .node = evidence->nodes[rank->node].name,
                                                   .source = &evidence->nodes[rank->node],
                                                   .place = place,
                                                   .has_exited = true});
    }
}

static bool hears_all_nodes(const struct liveness *liveness)
{
    for (uint32_t i = 0; i < liveness->evidence->node_count; i++)
        if (liveness_has_tasks(liveness, i) && !liveness_is_present(liveness, i))
            return false;
    return true;
}

/*
 * A node whose processes are all stopped answers only with its kernel. That must not last for ever.
 */
static bool has_heard_enough(struct stall *stall, int64_t now)
{
    if (!stall->standstill.unheard || stall->standstill.unheard > stall->answers) {
        stall->mute_since = 0;
        return !stall->standstill.unheard;
    }
    if (!stall->mute_since)
        stall->mute_since = now;
    return now - stall->mute_since >= NODE_LOST_MS;
}

void stall_write(struct buf *out, const struct stall *stall, uint32_t seconds)
{
    buf_printf(out, "no progress for %u s; ", seconds);
    words_write_standstill(out, &stall->standstill);
}

static enum stall_step judge_answers(struct stall *stall, const struct liveness *liveness,
                                     const struct settings *settings, int64_t now)
{
    const struct evidence *evidence = liveness->evidence;
    const char *advice = words_stack_advice(stall->standstill.place_flags);
    size_t heard = evidence->ended_count + stall->answers;

    if (stall->still > now - stall->quiet_since)
        stall->still = now - stall->quiet_since;
    stall->is_asking = false;
    if (heard < evidence->world_size)
        stall->standstill.unheard = evidence->world_size - heard;
    stall->standstill.seconds = settings->stall_limit;
    add_ended_ranks(&stall->standstill, evidence);
    if (has_heard_enough(stall, now) && settings->stall_limit &&
        stall->still >= settings->stall_limit * 1000LL)
        return STALL_ENDS_STEP;
    bool stands = settings->stall && stall->still >= settings->stall * 1000LL;
    if (stands && !stall->is_reported) {
        stall_write(liveness->notices, stall, settings->stall);
        buf_puts(liveness->notices, "\n");
        if (advice)
            buf_printf(liveness->notices, "%s\n", advice);
    }
    stall->is_reported = stands;
    return STALL_WAITS;
}

enum stall_step stall_tick(struct stall *stall, const struct liveness *liveness,
                           const struct settings *settings, int64_t now)
{
    const struct evidence *evidence = liveness->evidence;
    int64_t period = settings_activity_ms(settings);
    bool is_complete = stall->answers + evidence->ended_count >= evidence->world_size;

    if (!period || now - stall->quiet_since < QUIET_PERIODS * period)
        return STALL_WAITS;
    if (stall->is_asking && !is_complete && now - stall->asked_at < ANSWER_MS)
        return STALL_WAITS;
    if (!stall->is_asking && stall->has_asked && now - stall->asked_at < period)
        return STALL_WAITS;
    /*
     * A node that we cannot hear may be at work. Its silence has a notice and a limit of its own.
     */
    if (!hears_all_nodes(liveness)) {
        stall->is_asking = false;
        stall->mute_since = 0;
        stall->asked_at = now;
        return STALL_WAITS;
    }
    if (stall->is_asking && stall->answers)
        return judge_answers(stall, liveness, settings, now);
    if (stall->is_asking)
        stall->mute_since = 0;
    return ask(stall, now);
}
