/*
 * Nodes tell srun of their output now and then. Once that stops, srun asks every task for its
 * stacks, round after round, and each says how long it has neither written nor moved. The step has
 * stood still for the shortest of those times. A suspended job answers nothing, so nothing follows.
 */
#include "watch/stall.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/log.h"

#define QUIET_PERIODS 2
/* After this a round ends without the tasks that have not answered. */
#define ANSWER_MS 20000

static void forget_answers(struct stall *stall)
{
    for (size_t i = 0; i < stall->count; i++)
        free((char *)stall->positions[i].place);
    free(stall->positions);
    stall->positions = NULL;
    stall->count = stall->answers = 0;
}

void stall_free(struct stall *stall)
{
    forget_answers(stall);
    buf_free(&stall->report);
}

void stall_note_progress(struct stall *stall)
{
    stall->quiet = stopwatch_start();
    stall->has_sample = stall->asking = stall->reported = false;
}

static void add_position(struct stall *stall, uint32_t rank, const char *node, const char *place)
{
    struct position *positions = array_grow(stall->positions, stall->count, sizeof *positions);
    char *copy = positions ? strdup(place) : NULL;

    if (positions)
        stall->positions = positions;
    if (copy)
        positions[stall->count++] = (struct position){rank, node, copy, ""};
}

void stall_take_answer(struct stall *stall, const char *node, const struct stack_report *answer)
{
    if (!stall->asking || answer->round != stall->round)
        return;
    stall->answers++;
    if (answer->still_ms < stall->still)
        stall->still = answer->still_ms;
    for (uint32_t i = 0; i < answer->count; i++) {
        stall->all_await_peers &= answer->workers[i].awaits_peers != 0;
        add_position(stall, answer->workers[i].rank, node, answer->workers[i].place);
    }
}

static void ask(struct stall *stall, struct session *session)
{
    const struct stack_request request = {++stall->round, !stall->has_sample};

    forget_answers(stall);
    stall->asking = stall->has_sample = stall->all_await_peers = true;
    stall->still = INT64_MAX;
    stall->elapsed = stopwatch_start();
    for (uint32_t i = 0; i < session->roster.count; i++) {
        struct buf frame = {0};
        message_put(&frame, &stack_request_message, &request);
        session_send(session, session->roster.members[i].owner, &frame);
    }
}

/* Returns the groups of the round that has just ended. */
static const char *describe(struct stall *stall, const struct history *history, struct buf *groups)
{
    size_t heard = history->count + stall->answers;
    size_t silent = heard < history->world_size ? history->world_size - heard : 0;
    char place[32];

    for (const struct event *event = history->events; event < history->events + history->count;
         event++) {
        snprintf(place, sizeof place, "exited with %u",
                 event->kind == ENDED_SIGNAL ? 128U + event->code : event->code);
        add_position(stall, event->rank, history->nodes[event->node].name, place);
    }
    groups_write_line(groups, stall->positions, stall->count);
    if (silent)
        buf_printf(groups, "; %zu rank%s no answer", silent, silent > 1 ? "s give" : " gives");
    return buf_text(groups);
}

static bool end_round(struct stall *stall, const struct settings *settings, struct history *history)
{
    int64_t still = stall->still < stall->quiet.elapsed ? stall->still : stall->quiet.elapsed;
    /* A rank that we cannot hear may be at work, so it keeps the step alive. */
    bool ends = settings->stall_limit && still >= settings->stall_limit * 1000LL &&
                stall->answers + history->count >= history->world_size;
    bool stands = settings->stall && still >= settings->stall * 1000LL;
    struct buf groups = {0};

    stall->asking = false;
    if (stands && !stall->reported && !ends)
        log_line(LOG_ERROR, "no progress for %u s; %s", settings->stall,
                 describe(stall, history, &groups));
    stall->reported = stands;
    if (ends) {
        buf_printf(&stall->report, "no progress for %u s, so stall-limit= ended the step; %s",
                   settings->stall_limit, describe(stall, history, &groups));
        history->stall = buf_text(&stall->report);
        history->stall_began = clock_now() - still;
        history->all_awaited_peers = stall->all_await_peers;
    }
    buf_free(&groups);
    return ends;
}

bool stall_tick(struct stall *stall, struct session *session, struct history *history)
{
    int64_t period = session->activity_ms;
    int64_t elapsed = stopwatch_read(&stall->elapsed);

    if (stopwatch_read(&stall->quiet) < QUIET_PERIODS * period || !period ||
        history->count >= history->world_size)
        return false;
    if (stall->asking && stall->answers &&
        (stall->answers + history->count >= history->world_size || elapsed >= ANSWER_MS))
        return end_round(stall, &session->config.settings, history);
    if (stall->asking ? elapsed >= ANSWER_MS : elapsed >= period || !stall->has_sample)
        ask(stall, session);
    return false;
}
