/* The input as a program's output, as a stack reader's output, and as a step's events. */
#include "fuzz.h"
#include "util/text.h"
#include "watch/output/cause.h"
#include "watch/task/stack.h"
#include "watch/verdict/evidence.h"
#include "watch/verdict/record.h"
#include "watch/verdict/words.h"

#define RANKS 16U
#define EVENT_BYTES 8U

static void check_text(const char *text)
{
    for (; *text; text += text_char_length(text))
        assert(text_char_length(text) && (*text == '\n' || !text_is_control(text)));
}

static void read_output(struct cause *cause, const uint8_t *data, size_t size)
{
    const struct stamp stamps[] = {{0, 1000}, {size / 2, 2000}};
    const char *text = (const char *)data;
    const struct output output = {
        {{text, size / 3, 0, stamps, 2, size % 5 == 0}, {text, size, 0, stamps, 2, false}},
        1,
        size % 2,
        3000};

    cause_find(cause, &output);
    cause_fit_ending(cause, size % 4, 6);
    check_text(cause->text);
    for (uint32_t i = 0; i < cause->quote_count; i++)
        check_text(cause->quote[i].text);
}

static void read_stacks_and_frames(const uint8_t *data, size_t size)
{
    char *texts[] = {fuzz_text(data, size), fuzz_text(data, size)};
    struct stack stack = {0};
    struct stack_report report;
    struct ending ending;
    struct buf place = {0};

    stack_parse_py_spy(&stack, texts[0], 7);
    stack_parse_pystack(&stack, texts[1], 7);
    if (stack.frames.len)
        stack_write_short(&place, stack.frames.data);
    message_get(&ending, &ending_message, &(struct frame){FRAME_ENDED, (const char *)data, size});
    message_get(&report, &stack_report_message,
                &(struct frame){FRAME_STACKS, (const char *)data, size});
    buf_free(&stack.frames);
    buf_free(&place);
    free(texts[0]);
    free(texts[1]);
}

static void add_event(struct history *history, const struct cause *cause, const uint8_t *data)
{
    static const char *const causes[] = {"", "E: 1", "E: 22", "F"};
    uint32_t rank = (uint32_t)history->count;
    struct ending ending = {rank, data[0] % 4, data[1] % 16, data[2] * 2U, *cause, ""};

    if (data[4] % 8) {
        ending.cause = (struct cause){.role = data[4] / 8 % CAUSE_ROLES,
                                      .kind = data[5] % 8,
                                      .flags = data[5] / 8,
                                      .age = data[6] * 100U,
                                      .named_rank = data[6] % 32,
                                      .collective = {1, data[7] % 4, data[7] / 64}};
        TEXT_COPY(ending.cause.text, causes[data[0] / 4 % 4]);
        TEXT_COPY(ending.cause.earlier, causes[data[0] / 64]);
    }
    if (data[7] == 255)
        history_add_signal(history, data[1] % 32, 100000);
    history_add(history, rank % 2, &ending, 100000 + data[3] * 200L);
}

static void judge(const struct cause *cause, const uint8_t *data, size_t size)
{
    struct watched_node nodes[] = {{.name = "a1", .tasks = RANKS / 2, .lost = size % 3 ? 0 : 5},
                                   {.name = "a2", .tasks = RANKS / 2}};
    struct history history = {.world_size = RANKS - size % 8,
                              .nodes = nodes,
                              .node_count = 2,
                              .start = 1,
                              .end = 300000,
                              .slurm_code = (int)(size % 2),
                              .kills_on_bad_exit = size % 7 == 0};
    struct verdict verdict;
    struct buf text = {0};
    bool failed = history.slurm_code;

    for (; history.count < history.world_size && size >= EVENT_BYTES;
         data += EVENT_BYTES, size -= EVENT_BYTES) {
        add_event(&history, cause, data);
        failed |= event_is_bad_exit(&history.events[history.count - 1]);
    }
    verdict_make(&verdict, &history);
    evidence_write(&text, &verdict);
    words_write_verdict(&text, &verdict);
    /* A verdict always fails srun, and a step in which nothing went wrong never gets one. */
    assert((verdict.exit_code || !text.len) && verdict.exit_code < 256);
    assert(failed || !verdict.exit_code);
    record_begin(&text, &verdict, NULL);
    check_text(buf_text(&text));
    buf_free(&text);
    verdict_free(&verdict);
    history_free_events(&history);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cause cause;

    read_output(&cause, data, size);
    read_stacks_and_frames(data, size);
    judge(&cause, data, size);
    return 0;
}
