/*
 * Nodes tell srun of their output now and then. Once that stops, srun asks them again and again
 * where their ranks are, and each says how long it has seen no progress. The step has stood still
 * for the shortest of those times. A suspended job answers nothing, so nothing follows.
 */
#include "watch/step/stall.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/log.h"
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

void stall_note_progress(struct stall *stall)
{
    stall->quiet = stopwatch_start();
    stall->has_asked = stall->is_asking = stall->is_reported = false;
    stall->mute_since = 0;
}

void stall_take_activity(struct stall *stall, const struct activity *activity)
{
    stall->has_match |= activity->matched != 0;
    if (activity->matched || !stall->has_match)
        stall_note_progress(stall);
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
    position->error = cause->text;
    position->key = cause_shape(cause->text);
    position->fault = (uint8_t)(cause->kind < FAULT_KINDS ? cause->kind : FAULT_UNKNOWN);
    /* A rank that has gone on to a collective has survived its exception, but not a broken port. */
    bool went_on = cause->flags & CAUSE_OUTLIVED || position->awaits_peers;
    position->error_is_own = cause->flags & CAUSE_EXCEPTION && !cause_is_victims(cause->role) &&
                             (!went_on || cause->kind == FAULT_HARDWARE);
}

void stall_take_answer(struct stall *stall, const char *node, const struct stack_report *answer)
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
                                    .node = node,
                                    .place = at->place,
                                    .is_unranked = at->flags & PLACE_UNRANKED,
                                    .awaits_peers = at->awaits_peers};
        if (answer->cause.text[0] &&
            (!answer->cause.worker || answer->cause.worker == at->rank + 1))
            add_error(&position, &answer->cause);
        stall->standstill.place_flags |= at->flags;
        add_position(&stall->standstill, position);
    }
}

static void ask(struct stall *stall, const struct liveness *liveness)
{
    struct session *session = liveness->session;
    const struct stack_request request = {++stall->serial};

    stall_free(stall);
    stall->is_asking = stall->has_asked = true;
    stall->answers = 0;
    stall->still = INT64_MAX;
    stall->elapsed = stopwatch_start();
    for (uint32_t i = 0; i < session->roster.count; i++) {
        struct buf frame = {0};
        if (!liveness_has_tasks(liveness, i))
            continue;
        message_put(&frame, &stack_request_message, &request);
        session_send(session, session->roster.members[i].owner, &frame);
    }
}

static void add_ended_ranks(struct standstill *standstill, const struct history *history)
{
    char place[32];

    for (const struct event *event = history->events; event != history_end(history); event++) {
        snprintf(place, sizeof place, "exited with %d", event_exit_code(event));
        add_position(standstill, (struct position){.rank = event->rank,
                                                   .node = history->nodes[event->node].name,
                                                   .place = place,
                                                   .has_exited = true});
    }
}

static bool hears_all_nodes(const struct liveness *liveness)
{
    for (uint32_t i = 0; i < liveness->history->node_count; i++)
        if (liveness_has_tasks(liveness, i) && !liveness_is_heard(liveness, i))
            return false;
    return true;
}

/*
 * A node whose processes are all stopped answers only with its kernel. That must not last for ever.
 */
static bool has_heard_enough(struct stall *stall)
{
    if (!stall->standstill.unheard || stall->standstill.unheard > stall->answers) {
        stall->mute_since = 0;
        return !stall->standstill.unheard;
    }
    if (!stall->mute_since)
        stall->mute_since = clock_now();
    return clock_now() - stall->mute_since >= NODE_LOST_MS;
}

static bool judge_answers(struct stall *stall, const struct settings *settings,
                          const struct history *history)
{
    int64_t still = stall->still < stall->quiet.elapsed ? stall->still : stall->quiet.elapsed;
    size_t heard = history->count + stall->answers;
    struct buf groups = {0};

    stall->is_asking = false;
    if (heard < history->world_size)
        stall->standstill.unheard = history->world_size - heard;
    else
        stall->standstill.unheard = 0;
    stall->standstill.seconds = settings->stall_limit;
    add_ended_ranks(&stall->standstill, history);
    bool ends =
        has_heard_enough(stall) && settings->stall_limit && still >= settings->stall_limit * 1000LL;
    bool stands = settings->stall && still >= settings->stall * 1000LL;
    if (stands && !stall->is_reported && !ends) {
        words_write_standstill(&groups, &stall->standstill);
        log_line(LOG_ERROR, "no progress for %u s; %s", settings->stall, buf_text(&groups));
        if (words_stack_advice(stall->standstill.place_flags))
            log_line(LOG_ERROR, "%s", words_stack_advice(stall->standstill.place_flags));
    }
    stall->is_reported = stands;
    buf_free(&groups);
    return ends;
}

bool stall_tick(struct stall *stall, const struct liveness *liveness)
{
    const struct history *history = liveness->history;
    int64_t period = settings_activity_ms(&liveness->session->config.settings);
    int64_t elapsed = stopwatch_read(&stall->elapsed);
    bool is_complete = stall->answers + history->count >= history->world_size;

    if (stopwatch_read(&stall->quiet) < QUIET_PERIODS * period || !period ||
        history->count >= history->world_size)
        return false;
    if (stall->is_asking && !is_complete && elapsed < ANSWER_MS)
        return false;
    if (!stall->is_asking && stall->has_asked && elapsed < period)
        return false;
    /*
     * A node that we cannot hear may be at work. Its silence has a notice and a limit of its own.
     */
    if (!hears_all_nodes(liveness)) {
        stall->is_asking = false;
        stall->mute_since = 0;
        stall->elapsed = stopwatch_start();
        return false;
    }
    if (stall->is_asking && stall->answers)
        return judge_answers(stall, &liveness->session->config.settings, history);
    if (stall->is_asking)
        stall->mute_since = 0;
    ask(stall, liveness);
    return false;
}
