#include "step.h"

#include <stdio.h>
#include <stdlib.h>

#include "unit.h"
#include "watch/output/cause.h"

#define START_MS 1000000
#define STAMPS_MAX 8

static int64_t time_of(const struct rank_story *story)
{
    return START_MS + (int64_t)(story->second * 1000);
}

static struct stream_text make_stream(struct buf *bytes, struct stamp *stamps, const char *text,
                                      int64_t end)
{
    size_t count = 1;

    stamps[0].offset = 0;
    for (const char *at = text ? text : ""; *at; at++) {
        if (*at == *LATER)
            stamps[count++].offset = bytes->len;
        else
            buf_add(bytes, at, 1);
    }
    for (size_t i = 0; i < count; i++)
        stamps[i].time = end - 1000 * (int64_t)(count - 1 - i);
    return (struct stream_text){buf_text(bytes), bytes->len, 0, stamps, count, false};
}

void step_find_cause(struct cause *cause, const struct rank_story *story)
{
    struct output output = {
        .rank = story->rank, .is_launcher = story->flags & ENDING_LAUNCHER, .now = time_of(story)};
    struct stamp stamps[STREAMS][STAMPS_MAX];
    struct buf bytes[STREAMS] = {{0}};

    output.streams[STREAM_OUT] = make_stream(&bytes[0], stamps[0], story->out, output.now);
    output.streams[STREAM_ERR] = make_stream(&bytes[1], stamps[1], story->err, output.now);
    cause_find(cause, &output);
    cause_fit_ending(cause, story->kind, story->code);
    buf_free(&bytes[0]);
    buf_free(&bytes[1]);
}

void step_begin(struct history *history, uint32_t world_size)
{
    *history = (struct history){.job_id = 4711,
                                .world_size = world_size,
                                .node_count = (world_size + 1) / 2,
                                .start = START_MS,
                                .end = START_MS + 200000};
    history->nodes = calloc(history->node_count, sizeof *history->nodes);
    for (uint32_t i = 0; i < history->node_count; i++) {
        char *name;
        ck_assert_int_gt(asprintf(&name, "n%u", i + 1), 0);
        history->nodes[i] = (struct watched_node){.name = name, .tasks = 2};
    }
}

void step_add(struct history *history, const struct rank_story *story)
{
    struct ending ending = {story->rank, story->kind, story->code, story->flags};

    step_find_cause(&ending.cause, story);
    ck_assert(history_add(history, story->rank / 2, &ending, time_of(story)));
    int code = event_exit_code(&history->events[history->count - 1]);
    if (code > history->slurm_code)
        history->slurm_code = code;
    if (story->kind == ENDED_TERMINATED) {
        history->end_reason = END_FOR_FAILURE;
        history->terminated = time_of(story);
    }
}

void step_free(struct history *history)
{
    history_free_events(history);
    for (uint32_t i = 0; i < history->node_count; i++)
        free((char *)history->nodes[i].name);
    free(history->nodes);
}
