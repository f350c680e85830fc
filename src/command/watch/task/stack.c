#include "watch/task/stack.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/proc.h"
#include "base/process.h"
#include "base/subprocess.h"
#include "util/env.h"
#include "util/text.h"

#define READER_MS 10000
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

/*
 * "Traceback for thread 12 ...", and then "(Python) File "PATH", line N, in NAME", outermost first.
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

int stack_run_reader(struct buf *output, size_t limit, const char *const *command, char *const *env,
                     int milliseconds)
{
    static const char plain[] = "CLICOLOR_FORCE=0\0NO_COLOR=1";
    const struct buf entries = {.data = (char *)plain, .len = sizeof plain};
    char **both = env_in_front(env, &entries);
    int code = subprocess_run(output, limit, command, both ? both : env, milliseconds);

    free(both);
    return code;
}

static bool has_reader_below(const char *root, char *const *env)
{
    char path[PATH_MAX];

    for (const char *folder = env_get_or(env, "PATH", ""); *folder; folder += strspn(folder, ":")) {
        int len = (int)strcspn(folder, ":");
        snprintf(path, sizeof path, "%s%.*s/py-spy", root, len, folder);
        if (access(path, X_OK) == 0)
            return true;
        snprintf(path, sizeof path, "%s%.*s/pystack", root, len, folder);
        if (access(path, X_OK) == 0)
            return true;
        folder += len;
    }
    return false;
}

bool stack_has_reader(char *const *env)
{
    return has_reader_below("", env);
}

void stack_follow_into_image(pid_t pid, char *const *env)
{
    char root[PROC_PATH_SIZE];

    proc_path(root, pid, "root");
    /* Outside a container this is refused, and we are where the reader is already. */
    if (has_reader_below(root, env) && chroot(root) == 0 && chdir("/") < 0)
        _exit(EXIT_FAILURE);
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
        if (stack_run_reader(&output, OUTPUT_MAX, readers[i].command, env, READER_MS) !=
            PROCESS_NOT_FOUND) {
            bool refused = text_has_any(buf_text(&output), refusals);
            readers[i].parse(stack, output.data, pid);
            if (refused)
                stack->status = STACK_FORBIDDEN;
            else
                stack->status = STACK_UNREADABLE;
            if (stack->frames.len)
                stack->status = STACK_READ;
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

static void write_short(struct buf *out, const char *frame)
{
    const char *path = strstr(frame, " (");

    if (path)
        buf_printf(out, "%.*s (%s", (int)(path - frame), frame, text_base_name(path + 2));
}

/* Copies the innermost frame outside the libraries. Returns false if there is none. */
static bool find_users_frame(char *frame, const char *frames)
{
    while (*frames) {
        frames = take_frame(frame, frames);
        if (!text_is_library_path(frame))
            return true;
    }
    return false;
}

void stack_write_short(struct buf *out, const char *frames)
{
    char frame[FRAME_BYTES + 1];

    take_frame(frame, frames);
    write_short(out, frame);
    if (text_is_library_path(frame) && find_users_frame(frame, frames)) {
        buf_puts(out, " from ");
        write_short(out, frame);
    }
}

void stack_write_users_frame(struct buf *out, const char *frames)
{
    char frame[FRAME_BYTES + 1];

    if (!find_users_frame(frame, frames))
        take_frame(frame, frames);
    write_short(out, frame);
}

bool stack_awaits_peers(const char *frames)
{
    char frame[FRAME_BYTES + 1];

    take_frame(frame, frames);
    /* A rank that tears its group down has left the training, most often after an error. */
    return strstr(frame, "/torch/distributed/") && !strstr(frame, "/elastic/") &&
           !stack_has_frame(frames, "destroy_process_group", "/torch/distributed/");
}

bool stack_has_frame(const char *frames, const char *function, const char *file)
{
    char frame[FRAME_BYTES + 1];

    while (*frames) {
        frames = take_frame(frame, frames);
        if (text_starts_with(frame, function) && frame[strlen(function)] == ' ' &&
            strstr(frame, file))
            return true;
    }
    return false;
}
