/* The input as a program's standard error, as a stack reader's output, and as a step's events. */
#include "fuzz.h"
#include "util/text.h"
#include "watch/cause.h"
#include "watch/stack.h"
#include "watch/verdict.h"

#define RANKS 16U
#define EVENT_BYTES 4U

static void check_text(const char *text)
{
    for (; *text; text += text_char_length(text))
        assert(text_char_length(text) && !text_is_control(text));
}

static void read_output(const uint8_t *data, size_t size)
{
    struct cause_reader reader = {.is_agent = size % 2};
    struct ending ending = {.kind = size % 4, .code = 6};
    char *texts[] = {fuzz_text(data, size), fuzz_text(data, size)};
    struct stack stack = {0};
    struct stack_report report;
    char place[PLACE_SIZE];

    cause_feed(&reader, (const char *)data, size / 2, 1000);
    cause_feed(&reader, (const char *)data + size / 2, size - size / 2, 2000);
    cause_conclude(&reader, &ending, 3000);
    check_text(ending.cause);
    stack_parse_py_spy(&stack, texts[0], 7);
    stack_parse_pystack(&stack, texts[1], 7);
    stack_place(place, &stack, 0);
    check_text(place);
    message_get(&ending, &ending_message, &(struct frame){FRAME_ENDED, (const char *)data, size});
    message_get(&report, &stack_report_message,
                &(struct frame){FRAME_STACKS, (const char *)data, size});
    buf_free(&stack.frames);
    free(texts[0]);
    free(texts[1]);
}

static void judge(const uint8_t *data, size_t size)
{
    static const char *const causes[] = {"", "E: 1", "E: 22", "3"};
    struct watched_node nodes[] = {{"a1", RANKS / 2, 0, size % 3 ? 0 : 5}, {"a2", RANKS / 2, 0, 0}};
    struct event events[RANKS];
    struct history history = {
        RANKS - size % 8,          events, 0,       nodes, 2, 300000, size % 2,
        size % 5 ? NULL : "stall", 1,      size % 7};
    struct buf text = {0};
    bool failed = history.stall || history.slurm_failed;

    for (uint32_t rank = 0; rank < history.world_size && size >= EVENT_BYTES;
         rank++, data += EVENT_BYTES, size -= EVENT_BYTES) {
        int64_t time = 1 + data[3] * 1000L;
        events[history.count++] =
            (struct event){rank,    rank % 2, data[0] % 4, data[1] % 16,
                           data[2], time,     time,        causes[data[0] / 4 % 4]};
        nodes[rank % 2].events++;
        failed |= event_is_failure(&events[rank]);
    }
    int code = verdict_write(&text, &history);
    /* A verdict always fails srun, and a step in which nothing went wrong never gets one. */
    assert((code != 0) == (text.len != 0) && code < 256);
    assert(failed || !code);
    check_text(buf_text(&text));
    buf_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_output(data, size);
    judge(data, size);
    return 0;
}
