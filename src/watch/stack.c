#include "watch/stack.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/process.h"
#include "util/text.h"

#define READER_MS 5000
#define OUTPUT_MAX (256 * KIB)
#define FRAME_BYTES 400

/* "Thread 12 (idle): ..." or "Thread 0x7F12 (idle): "MainThread"", and then indented frames. */
void stack_parse_py_spy(struct stack *stack, char *output, pid_t pid)
{
    bool wanted = false;
    bool has_main = false;

    while (output) {
        char *line = strsep(&output, "\n");
        if (text_starts_with(line, "Thread ")) {
            /* Where no thread is named so, the first one stands in. */
            bool is_main =
                strtol(line + strlen("Thread "), NULL, 10) == pid || strstr(line, "\"MainThread\"");
            wanted = !has_main && (is_main || !stack->frames.len);
            has_main |= is_main;
            if (wanted)
                buf_truncate(&stack->frames, 0);
        } else if (wanted && text_starts_with(line, "    ") && strchr(line, '(')) {
            buf_printf(&stack->frames, "%.*s\n", FRAME_BYTES, text_trim(line));
        }
    }
}

/* "Traceback for thread 12 ...", and then "(Python) File "PATH", line N, in NAME", outermost first.
 */
void stack_parse_pystack(struct stack *stack, char *output, pid_t pid)
{
    static const char heading[] = "Traceback for thread ";
    static const char file[] = "(Python) File \"";
    bool wanted = false;

    while (output) {
        char *line = strsep(&output, "\n");
        char *rest = strstr(line, file);
        char *name = rest ? strstr(rest, ", in ") : NULL;
        char *number = rest ? strstr(rest, "\", line ") : NULL;
        if (text_starts_with(line, heading))
            wanted = strtol(line + strlen(heading), NULL, 10) == pid;
        if (!wanted || !name || !number || number < rest + strlen(file))
            continue;
        struct buf frames = {0};
        *number = '\0';
        buf_printf(&frames, "%.80s (%.300s:%ld)\n%s", name + strlen(", in "), rest + strlen(file),
                   strtol(number + strlen("\", line "), NULL, 10), buf_text(&stack->frames));
        buf_free(&stack->frames);
        stack->frames = frames;
    }
}

void stack_read(struct stack *stack, pid_t pid, char *const *env)
{
    static const char *const refusals[] = {"Permission Denied", "Permission denied",
                                           "not permitted", NULL};
    char number[16];
    const struct {
        const char *command[7];
        void (*parse)(struct stack *stack, char *output, pid_t pid);
    } readers[] = {
        {{"py-spy", "dump", "--nonblocking", "--full-filenames", "--pid", number, NULL},
         stack_parse_py_spy},
        {{"pystack", "remote", "--no-block", "--no-color", number, NULL}, stack_parse_pystack},
    };

    snprintf(number, sizeof number, "%d", pid);
    buf_truncate(&stack->frames, 0);
    stack->status = STACK_NO_READER;
    for (size_t i = 0; stack->status == STACK_NO_READER && i < COUNT_OF(readers); i++) {
        struct buf output = {0};
        if (process_run(&output, OUTPUT_MAX, readers[i].command, env, READER_MS) !=
            PROCESS_NOT_FOUND) {
            bool refused = text_has_any(buf_text(&output), refusals);
            readers[i].parse(stack, output.data, pid);
            stack->status = stack->frames.len ? STACK_READ
                            : refused         ? STACK_FORBIDDEN
                                              : STACK_UNREADABLE;
        }
        buf_free(&output);
    }
}

/* Copies the frame at `at`, and returns the next. */
static const char *take_frame(char *frame, const char *at)
{
    size_t len = strcspn(at, "\n");

    snprintf(frame, FRAME_BYTES + 1, "%.*s", (int)len, at);
    return at + len + (at[len] != '\0');
}

static bool is_library(const char *frame)
{
    static const char *const folders[] = {"-packages/", "/lib/python", "/lib64/python", "(<", NULL};

    return text_has_any(frame, folders);
}

static void write_short(struct buf *out, const char *frame)
{
    const char *path = strstr(frame, " (");

    if (path)
        buf_printf(out, "%.*s (%s", (int)(path - frame), frame, text_base_name(path + 2));
}

static const char *state_name(char state)
{
    switch (state) {
    case 'R':
        return "running";
    case 'D':
        return "waiting for I/O";
    case 'T':
    case 't':
        return "stopped";
    case 'S':
        return "sleeping";
    default:
        return "ending";
    }
}

void stack_place(char place[PLACE_SIZE], const struct stack *stack, pid_t pid)
{
    char frame[FRAME_BYTES + 1];
    struct process_stat stat;
    struct buf text = {0};

    process_read_stat(&stat, pid);
    if (stack->status != STACK_READ) {
        buf_printf(&text, "%s (%s)", state_name(stat.state), stat.name);
    } else {
        const char *next = take_frame(frame, buf_text(&stack->frames));
        bool wants_caller = is_library(frame);
        buf_puts(&text, stat.state == 'T' ? "stopped in " : "in ");
        write_short(&text, frame);
        while (is_library(frame) && *next)
            next = take_frame(frame, next);
        if (wants_caller && !is_library(frame)) {
            buf_puts(&text, " from ");
            write_short(&text, frame);
        }
    }
    text_copy(place, PLACE_SIZE, buf_text(&text));
    text_sanitize(place);
    buf_free(&text);
}

bool stack_awaits_peers(const struct stack *stack)
{
    char frame[FRAME_BYTES + 1];

    take_frame(frame, buf_text(&stack->frames));
    return strstr(frame, "/torch/distributed/");
}

bool stack_is_shutting_down(const struct stack *stack)
{
    char frame[FRAME_BYTES + 1] = "";

    for (const char *at = buf_text(&stack->frames); *at;)
        at = take_frame(frame, at);
    return text_starts_with(frame, "_shutdown (") && strstr(frame, "threading.py");
}
