#include "cli/stacks/sampling.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/text.h"
#include "watch/task/stack.h"

#define SAMPLES_A_SECOND "40"
#define SLACK_MS 20000
#define OUTPUT_MAX (64 * KIB * KIB)

void spots_add(struct spots *spots, const char *frame, bool waits, uint32_t samples)
{
    for (struct spot *spot = spots->items; spot && spot < spots->items + spots->count; spot++) {
        if (spot->waits == waits && strcmp(spot->frame, frame) == 0) {
            spot->samples += samples;
            return;
        }
    }
    struct spot *items = array_grow(spots->items, spots->count, sizeof *items);
    if (!items)
        return;
    spots->items = items;
    items[spots->count] = (struct spot){strdup(frame), waits, samples};
    spots->count += items[spots->count].frame != NULL;
}

void spots_free(struct spots *spots)
{
    for (size_t i = 0; i < spots->count; i++)
        free(spots->items[i].frame);
    free(spots->items);
    *spots = (struct spots){0};
}

/*
 * DDP waits for the other ranks inside backward(), and NCCL wherever the program waits for its GPU.
 */
static bool is_waiting(const char *frames, const char *innermost)
{
    static const char *const files[] = {"/torch/autograd/graph.py", "/torch/autograd/__init__.py",
                                        NULL};

    return stack_awaits_peers(frames) || text_has_any(innermost, files) ||
           stack_has_frame(innermost, "synchronize", "/torch/cuda/") ||
           stack_has_frame(innermost, "_distributed_broadcast_coalesced", "/torch/nn/parallel/");
}

/* `stack` has semicolons between its frames, and the outermost first. */
static void add_stack(struct spots *spots, char *stack, uint32_t samples)
{
    struct buf frames = {0};
    struct buf frame = {0};
    const char *innermost = NULL;

    for (char *last; (last = strrchr(stack, ';')); *last = '\0') {
        buf_printf(&frames, "%s\n", last + 1);
        if (!innermost)
            innermost = last + 1;
    }
    if (innermost) {
        bool waits = is_waiting(buf_text(&frames), innermost);
        stack_write_users_frame(&frame, waits ? innermost : buf_text(&frames));
        if (frame.len) {
            text_sanitize(frame.data);
            spots_add(spots, frame.data, waits, samples);
        }
    }
    buf_free(&frames);
    buf_free(&frame);
}

/* A line is "thread (ID): NAME;FRAME;FRAME COUNT". */
void spots_parse(struct spots *spots, char *output, pid_t pid)
{
    while (output) {
        char *line = strsep(&output, "\n");
        char *count = strrchr(line, ' ');
        const char *name = strstr(line, "): MainThread;");
        uint32_t samples;
        if (!text_starts_with(line, "thread (") || !count ||
            !text_to_u32(count + 1, 1, INT32_MAX, &samples))
            continue;
        *count = '\0';
        if (name || text_number_after(line, "thread (") == (uint64_t)pid)
            add_stack(spots, line, samples);
    }
}

void spots_sample(struct spots *spots, pid_t pid, uint32_t seconds)
{
    struct buf output = {0};
    char process[16];
    char duration[16];

    snprintf(process, sizeof process, "%d", pid);
    snprintf(duration, sizeof duration, "%u", seconds);
    const char *command[] = {
        "py-spy",     "record", "--nonblocking", "--idle",      "--threads", "--full-filenames",
        "--format",   "raw",    "--output",      "/dev/stdout", "--rate",    SAMPLES_A_SECOND,
        "--duration", duration, "--pid",         process,       NULL};
    stack_run_reader(&output, OUTPUT_MAX, command, environ, (int)seconds * 2000 + SLACK_MS);
    spots_parse(spots, output.data, pid);
    buf_free(&output);
}
