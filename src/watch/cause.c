/*
 * Lines are read as they come. A traceback's first unindented line is an exception, and so are the
 * last words of C++. An exception stands until the program shows that it survived, by ordinary
 * output some time later. Otherwise the cause is the last ordinary line.
 */
#include "watch/cause.h"

#include <signal.h>
#include <string.h>

#include "util/text.h"

/* Lines this close together are one message. */
#define BURST_MS 300
/* Older output does not explain an exit. */
#define STALE_MS 30000

/* From the sources of Gloo, of PyTorch's store, NCCL and elastic code, and of NCCL. */
static const char *const lost_peer_words[] = {"Connection closed by peer",
                                              "Connection reset by peer",
                                              "Read error [",
                                              "Socket closed",
                                              "unexpectedly closed",
                                              "Timed out waiting",
                                              "timeout caused pair closure",
                                              "connectFullMesh",
                                              "monitoredBarrier",
                                              "Broken pipe",
                                              "Connection refused",
                                              "DistNetworkError",
                                              "DistStoreError",
                                              "got 0 bytes",
                                              "Socket Timeout",
                                              "socket has timed out",
                                              "wait timeout after",
                                              "Timed out initializing process group",
                                              "RendezvousConnectionError",
                                              "RendezvousClosedError",
                                              "RendezvousTimeoutError",
                                              "remote process exited",
                                              "ncclRemoteError",
                                              "Connection closed by remote peer",
                                              "Watchdog caught collective operation timeout",
                                              "NCCL communicator was aborted",
                                              NULL};

/* Only PyTorch's own errors speak of peers. A reset download is the rank's own failure. */
static const char *const pytorch_errors[] = {"RuntimeError", "torch.distributed",
                                             "TimeoutError: The client socket", "what():", NULL};

/* What programs print on their way down, which explains nothing. */
static const char *const noise[] = {"Warning: ",
                                    "warnings.warn(",
                                    "[W",
                                    "WARNING",
                                    "wandb:",
                                    "%|",
                                    "it/s]",
                                    "s/it]",
                                    "frame #",
                                    "Exception raised from",
                                    "terminate called",
                                    "Extension modules:",
                                    "Current thread 0x",
                                    "Thread 0x",
                                    "slurmstepd:",
                                    "[Gloo]",
                                    NULL};

static const char *const chain_words[] = {"During handling of the above exception",
                                          "The above exception was the direct cause", NULL};
static const char *const side_words[] = {"Exception ignored", "Exception in thread", NULL};
static const char *const last_words[] = {"  what():", "Fatal Python error:", NULL};

/* Drops colour codes and control characters in place. */
static void clean(char *line)
{
    char *to = line;

    for (const char *at = line; *at; at++) {
        if (at[0] == '\x1b' && at[1] == '[') {
            at += 2 + strspn(at + 2, TEXT_DIGITS ";?");
            at -= !*at;
        } else {
            *to++ = (char)(*at == '\t' ? ' ' : *at);
        }
    }
    *to = '\0';
}

/* Passes over "[rank3]: " and torchrun's "[default0]:". */
static const char *skip_labels(const char *line, bool *from_hook)
{
    while (*line == '[') {
        size_t letters = strspn(line + 1, "abcdefghijklmnopqrstuvwxyz");
        const char *end = line + 1 + letters + strspn(line + 1 + letters, TEXT_DIGITS);
        if (!letters || !text_starts_with(end, "]:"))
            break;
        *from_hook = text_starts_with(line, "[rank") && end[2] == ' ';
        line = end + 2 + *from_hook;
    }
    return line;
}

static struct cause_line line_of(const char *text, int64_t now)
{
    struct cause_line found = {.time = now};

    text += strspn(text, " ");
    TEXT_COPY(found.text, text);
    if (strlen(text) >= sizeof found.text)
        memcpy(found.text + sizeof found.text - sizeof "...", "...", sizeof "...");
    text_sanitize(found.text);
    return found;
}

static void take_exception(struct cause_reader *reader, const char *text, bool uncaught,
                           int64_t now)
{
    struct cause_line *old = &reader->exception;
    struct cause_line fresh = line_of(text, now);
    bool related =
        old->text[0] && (reader->chained || (reader->is_agent && now - old->time < STALE_MS));

    fresh.lost_peer = text_has_any(text, pytorch_errors) && text_has_any(text, lost_peer_words);
    fresh.uncaught = uncaught;
    fresh.ended_main = uncaught || (reader->from_top && !strstr(reader->message.text, "ERROR"));
    /* The root of a chain says whose fault it is, and among workers the first of their own. */
    if (related && (reader->chained ? old->lost_peer || fresh.lost_peer : !old->lost_peer)) {
        old->uncaught = uncaught;
        old->ended_main = fresh.ended_main;
    } else {
        *old = fresh;
    }
    reader->chained = false;
}

/* torchrun reports its workers' fate after their own output, which says more. */
static bool take_agent_line(struct cause_reader *reader, const char *line, int64_t now)
{
    const char *failed = strstr(line, "failed (exitcode: ");
    const struct cause_line *old = &reader->exception;

    if (failed && (!old->text[0] || (old->lost_peer && strstr(failed, ": -")))) {
        reader->exception = line_of(failed, now);
        char *binary = strstr(reader->exception.text, " of binary");
        if (binary)
            *binary = '\0';
    }
    if (strstr(line, "ChildFailedError") && *line != ' ')
        reader->state = CAUSE_IN_REPORT;
    return failed || reader->state == CAUSE_IN_REPORT;
}

void cause_note_progress(struct cause_reader *reader, int64_t now)
{
    if (now - reader->last_line > BURST_MS && !reader->exception.uncaught && !reader->is_agent)
        reader->exception.text[0] = '\0';
}

static bool looks_like_exception(const char *line)
{
    size_t name = strspn(line, TEXT_ALNUM "._");

    return name >= strlen("Error") && text_starts_with(line + name - strlen("Error"), "Error: ");
}

/* Python prints no heading for a syntax error in the script itself. */
static bool starts_traceback(const char *line)
{
    return strstr(line, "Traceback (most recent call last)") ||
           (text_starts_with(line, "  File \"") && !strstr(line, " in "));
}

/* Returns false for a line that is no part of an exception. */
static bool take_exception_line(struct cause_reader *reader, const char *line, bool from_hook,
                                int64_t now)
{
    bool in_traceback = reader->state != CAUSE_IDLE;

    if (text_has_any(line, chain_words)) {
        reader->chained = true;
    } else if (text_has_any(line, side_words) && reader->exception.text[0]) {
        reader->state = CAUSE_IN_SIDE_TRACEBACK;
    } else if (starts_traceback(line)) {
        reader->state = in_traceback ? reader->state : CAUSE_IN_TRACEBACK;
        reader->frames = 0;
    } else if (in_traceback && text_starts_with(line, "  File \"")) {
        if (!reader->frames++)
            reader->from_top = strstr(line, "in <module>") || strstr(line, "runpy");
    } else if (text_has_any(line, last_words)) {
        reader->chained = now - reader->exception.time <= BURST_MS;
        take_exception(reader, line, false, now);
    } else if (looks_like_exception(line)
                   ? in_traceback || reader->is_agent
                   : in_traceback && *line != ' ' && !text_has_any(line, noise)) {
        /* Workers that fail together mix their lines, so an agent's need no traceback. */
        if (reader->state != CAUSE_IN_SIDE_TRACEBACK)
            take_exception(reader, line, from_hook, now);
        reader->state = CAUSE_IDLE;
    } else {
        return false;
    }
    return true;
}

static void take_message(struct cause_reader *reader, const char *line, int64_t now)
{
    cause_note_progress(reader, now);
    reader->message = line_of(line, now);
    reader->message.lost_peer = text_has_any(line, lost_peer_words) && !strstr(line, "[Errno");
    /* NCCL explains itself on the lines after the exception's first. */
    if (strstr(reader->exception.text, "NCCL") && reader->message.lost_peer)
        reader->exception.lost_peer = true;
}

static void take_line(struct cause_reader *reader, int64_t now)
{
    bool from_hook = false;

    reader->line[reader->len] = '\0';
    reader->len = 0;
    clean(reader->line);
    const char *line = skip_labels(reader->line, &from_hook);
    if (!line[strspn(line, " ")] || (reader->is_agent && take_agent_line(reader, line, now)))
        return;
    if (take_exception_line(reader, line, from_hook, now))
        reader->last_line = now;
    else if (*line != ' ' && !text_has_any(line, noise))
        take_message(reader, line, now);
}

void cause_feed(struct cause_reader *reader, const char *bytes, size_t len, int64_t now)
{
    reader->last_byte = now;
    for (size_t i = 0; i < len; i++) {
        if (bytes[i] == '\n' || bytes[i] == '\r')
            take_line(reader, now);
        else if (bytes[i] && reader->len < sizeof reader->line - 1)
            reader->line[reader->len++] = bytes[i];
    }
}

void cause_conclude(struct cause_reader *reader, struct ending *ending, int64_t now)
{
    const struct cause_line *found = &reader->exception;
    bool still_runs = ending->kind == ENDED_STUCK || ending->kind == ENDED_TERMINATED;

    if (reader->len)
        take_line(reader, reader->last_byte);
    bool is_exception =
        found->text[0] && (found->uncaught || still_runs || now - found->time <= STALE_MS);
    if (!is_exception)
        found = &reader->message;
    if (!found->text[0] || (!is_exception && (still_runs || now - found->time > STALE_MS)))
        return;
    /* Any other signal is a cause by itself, unless it ended a program that was already dying. */
    if (ending->kind == ENDED_SIGNAL && ending->code != SIGABRT && ending->code != SIGINT &&
        !found->uncaught && !(found->lost_peer && is_exception))
        return;
    TEXT_COPY(ending->cause, found->text);
    ending->cause_age = (uint32_t)(now - found->time);
    ending->flags |=
        (found->lost_peer ? ENDING_LOST_PEER : 0U) | (is_exception ? ENDING_EXCEPTION : 0U);
}
