/* The input as a program's output, as a stack reader's output, and as a step's events. */
#include "fuzz.h"
#include "util/text.h"
#include "watch/output/cause.h"
#include "watch/step/conclusion.h"
#include "watch/task/stack.h"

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

/* Returns whether the rank has failed. */
static bool end_rank(struct monitor *monitor, uint32_t rank, const struct cause *cause,
                     const uint8_t *data, int64_t now)
{
    static const char *const causes[] = {"", "E: 1", "E: 22", "F"};
    struct ending ending = {rank, data[0] % 4, data[1] % 16, data[2] * 2U, .cause = *cause};
    struct signalled signalled = {data[1], data[0] % RECEPTIONS};

    if (data[4] % 8) {
        ending.cause = (struct cause){.meaning = data[4] / 8 % MEANINGS,
                                      .kind = data[5] % 8,
                                      .flags = data[5] / 4,
                                      .age = data[6] * 100U,
                                      .named_rank = data[6] % 32,
                                      .collective = {1, data[7] % 4, data[7] / 64}};
        TEXT_COPY(ending.cause.text, causes[data[0] / 4 % 4]);
        TEXT_COPY(ending.cause.earlier, causes[data[0] / 64]);
    }
    if (data[7] == 255)
        monitor_handle(monitor, &(struct event){EVENT_SIGNALLED, rank % 2, 0, &signalled}, now);
    monitor_handle(monitor, &(struct event){EVENT_ENDING, rank % 2, 0, &ending}, now);
    monitor_handle(monitor, &(struct event){.type = EVENT_TICK}, now);
    return ending.kind != ENDED_EXIT || ending.code;
}

static void judge(const struct cause *cause, const uint8_t *data, size_t size)
{
    const struct settings settings = {0};
    struct monitor monitor;
    struct attempt attempt = {0};
    struct buf text = {0};
    int64_t now = 1000;
    int slurm_code = (int)(size % 2);
    bool failed = slurm_code;
    uint32_t rank = 0;

    assert(monitor_init(&monitor, &settings, RANKS, 2, now));
    monitor.evidence.nodes[0] = (struct watched_node){.name = "a1", .tasks = RANKS / 2};
    monitor.evidence.nodes[1] = (struct watched_node){.name = "a2", .tasks = RANKS / 2};
    monitor.evidence.slurm.kills_on_bad_exit = size % 7 == 0;
    for (; rank < RANKS && size >= EVENT_BYTES; data += EVENT_BYTES, size -= EVENT_BYTES) {
        now += data[3] * 20L;
        failed |= end_rank(&monitor, rank++, cause, data, now);
    }
    monitor_finish(&monitor, slurm_code, now, now);
    cJSON *details = cJSON_CreateObject();
    conclude_step(&attempt, &monitor, &text, details);
    json_write(&text, details);
    cJSON_Delete(details);
    /* A verdict always fails srun, and a step in which nothing went wrong never gets one. */
    assert((attempt.exit_code || !*attempt.verdict) && attempt.exit_code < 256);
    assert(failed || rank < RANKS || !attempt.exit_code);
    check_text(buf_text(&text));
    buf_free(&text);
    monitor_free(&monitor);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cause cause;

    read_output(&cause, data, size);
    read_stacks_and_frames(data, size);
    judge(&cause, data, size);
    return 0;
}
