#include "watch/output/errors.h"

#include <stdlib.h>
#include <string.h>

#include "util/limits.h"
#include "util/text.h"
#include "watch/output/messages.h"

/* Python's own exceptions that another rank's death cannot cause. */
static const char own_exceptions[] =
    "ValueError TypeError KeyError IndexError AttributeError NameError AssertionError ImportError "
    "ModuleNotFoundError SyntaxError IndentationError ZeroDivisionError FloatingPointError "
    "NotImplementedError FileNotFoundError FileExistsError PermissionError IsADirectoryError "
    "UnboundLocalError UnicodeDecodeError OverflowError RecursionError StopIteration";

static const char *const victim_words[] = {"timeout",   "timed out",   "peer",    "connection",
                                           "heartbeat", "unavailable", "barrier", "broken pipe",
                                           "remote",    "unreachable", NULL};

static const char *const failure_words[] = {
    "error",   "fail",    "cannot",  "can't",    "could not", "no such",  "not found", "invalid",
    "missing", "denied",  "refused", "unable",   "abort",     "fatal",    "is nan",    "exceeded",
    "illegal", "corrupt", "killed",  "no space", "fault",     "diverged", NULL};

static bool has_any_word(const char *text, const char *const *words)
{
    for (; *words; words++)
        for (const char *at = text; (at = strcasestr(at, *words)); at++)
            if (at == text || !strchr("abcdefghijklmnopqrstuvwxyz_", at[-1]) || *at < 'a')
                return true;
    return false;
}

void errors_copy_text(char *to, const char *text)
{
    text += strspn(text, " ");
    text_copy(to, CAUSE_SIZE, text);
    if (strlen(text) >= CAUSE_SIZE)
        memcpy(to + CAUSE_SIZE - sizeof "...", "...", sizeof "...");
    text_sanitize(to);
}

/* The length of the dotted name in "name" or "name: text", or 0. */
static size_t name_length(const char *message)
{
    size_t len = strspn(message, TEXT_ALNUM "._");

    if (!message[len] || (message[len] == ':' && strchr(" ", message[len + 1])))
        return len;
    return 0;
}

static bool has_exception_name(const char *message)
{
    static const char *const endings[] = {"Error", "Exception", "Interrupt"};
    size_t len = name_length(message);

    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t ending = strlen(endings[i]);
        if (len > ending && strncmp(message + len - ending, endings[i], ending) == 0)
            return true;
    }
    return false;
}

static bool is_own_exception(const char *message)
{
    char name[32] = "";
    size_t len = name_length(message);

    if (len < sizeof name)
        text_copy(name, len + 1, message);
    return text_is_one_of(name, own_exceptions);
}

/* As compilers, shells, argparse and Rust write it. A metric such as "val error: 0.1" is none. */
static bool has_error_label(const char *message)
{
    static const char *const labels[] = {": error: ", "panicked at", "Assertion `", NULL};

    return strncasecmp(message, "error: ", strlen("error: ")) == 0 || text_has_any(message, labels);
}

/* The sides and corners of the box that rich draws round a traceback. */
static bool starts_with_box(const char *text)
{
    return text_starts_with(text, "\xe2\x94") || text_starts_with(text, "\xe2\x95");
}

static void take_frame(struct error_scanner *scanner, const char *frame)
{
    if (!scanner->has_frames)
        scanner->from_top = strstr(frame, "in <module>") || strstr(frame, "runpy");
    if (!scanner->frame[0] || !text_is_library_path(frame))
        errors_copy_text(scanner->frame, frame);
    scanner->has_frames = true;
    scanner->in_traceback = true;
}

/* Returns whether the line is part of a traceback, before the exception itself. */
static bool scan_traceback(struct error_scanner *scanner, const struct line *line)
{
    static const char *const chains[] = {"During handling of the above exception",
                                         "The above exception was the direct cause", NULL};
    static const char *const asides[] = {"Exception ignored", "Exception in thread", NULL};
    const char *frame = line->message + strspn(line->message, "> ");
    const char *rank = strstr(line->text, "(RANK ");

    if (text_has_any(line->text, chains)) {
        scanner->is_chained = true;
    } else if (text_has_any(line->text, asides)) {
        scanner->is_aside = true;
    } else if (strstr(line->text, "Traceback (most recent call last)")) {
        scanner->in_traceback = true;
        scanner->has_frames = false;
        scanner->frame[0] = '\0';
        scanner->is_announced |= line->level != LEVEL_NONE;
        /* Distributed checkpointing raises one rank's error in every rank. */
        if (rank)
            scanner->named_rank =
                (uint32_t)(strtoul(rank + strlen("(RANK "), NULL, 10) % TASKS_MAX) + 1;
    } else if (text_starts_with(frame, "File \"") && strstr(frame, "\", line ")) {
        /* faulthandler writes "line 3 in main", with no comma, and no exception follows. */
        if (!strstr(frame, " in ") || strstr(frame, ", in "))
            take_frame(scanner, frame);
    } else {
        return starts_with_box(line->text);
    }
    return true;
}

/* A known message may stand at the end of a long line, where the cut would take it away. */
static void copy_message(struct error_line *error, const char *message, const char *match)
{
    const char *source = strstr(message, ": [");
    const char *after_source = source ? strstr(source, "] ") : NULL;

    /* Gloo starts with the place in its own source, as in "RuntimeError: [pair.cc:534] ". */
    if (after_source && match > after_source &&
        memchr(source, '/', (size_t)(after_source - source)))
        message = after_source + strlen("] ");
    if (match && match > message + 2 * CAUSE_SIZE / 3)
        message = match;
    errors_copy_text(error->text, message);
}

static enum strength strength_of(const struct line *line, bool is_exception,
                                 const struct known_message *known)
{
    bool is_nccl_warning = strstr(line->text, "NCCL WARN");

    if (!is_exception && !is_nccl_warning &&
        (line->level == LEVEL_INFO || line->level == LEVEL_WARN))
        return STRENGTH_NONE;
    if (known && known->meaning == MEANS_WRAPPER)
        return STRENGTH_WRAPPER;
    /* NCCL also warns of things that it then retries. Only the fabric's own faults stand alone. */
    if (is_nccl_warning && known && known->kind != FAULT_HARDWARE && known->kind != FAULT_NETWORK)
        return STRENGTH_LOGGED;
    if (known || is_exception)
        return STRENGTH_EXCEPTION;
    if (line->level == LEVEL_FAILURE || has_error_label(line->message))
        return STRENGTH_LOGGED;
    return STRENGTH_NONE;
}

static void start_error(struct error_line *error, const struct line *line, enum strength strength)
{
    *error = (struct error_line){
        .strength = strength, .rank = line->rank, .stream = line->stream, .time = line->time};
    /* A download that times out speaks as a victim does, but not of another rank. */
    bool is_download = strstr(line->message, "[Errno") || strcasestr(line->message, "http");

    error->role = CAUSE_UNSURE;
    if (!is_download && has_any_word(line->message, victim_words))
        error->role = CAUSE_LIKE_VICTIM;
    errors_copy_text(error->text, line->message);
}

static void describe(struct error_line *error, const struct line *line, bool is_exception,
                     const struct known_message *known, const char *match)
{
    if (known && known->meaning != MEANS_WRAPPER) {
        error->is_known = true;
        error->role = (enum cause_role)known->meaning;
        error->kind = known->kind;
        copy_message(error, line->message, match);
    } else if (is_exception && is_own_exception(line->message)) {
        error->role = CAUSE_OWN;
        error->kind = FAULT_PROGRAM;
    } else if (is_exception && !known && error->role == CAUSE_UNSURE) {
        /* An error from the operating system or from a GPU's libraries may be the node's. */
        static const char *const outsiders[] = {"[Errno", "nccl",   "cuda",  "hip",
                                                "gpu",    "cublas", "cudnn", NULL};
        if (has_any_word(line->message, outsiders))
            error->kind = FAULT_UNKNOWN;
        else
            error->kind = FAULT_PROGRAM;
    }
}

/* Moves what the scanner has gathered about a traceback into the exception that ends it. */
static void end_traceback(struct error_scanner *scanner, const struct line *line,
                          struct error_line *error)
{
    error->is_fatal = line->from_hook || (scanner->from_top && !scanner->is_announced);
    error->is_chained = scanner->is_chained;
    error->named_rank = scanner->named_rank;
    TEXT_COPY(error->frame, scanner->frame);
    if (scanner->is_aside) {
        error->is_fatal = false;
        error->strength = STRENGTH_LOGGED;
    }
    *scanner = (struct error_scanner){0};
}

enum line_sort errors_scan(struct error_scanner *scanner, const struct line *line,
                           struct error_line *error)
{
    bool explains_last = scanner->awaits_explanation;
    const char *match = NULL;

    scanner->awaits_explanation = strcmp(line->message, "Last error:") == 0;
    if (scanner->awaits_explanation || scan_traceback(scanner, line))
        return LINE_NOISE;
    /* An indented line is source code, unless C++, rich or an exception group has indented it. */
    bool is_indented = *line->text == ' ' && line->level == LEVEL_NONE;
    if (is_indented && !(strchr(line->text, '|') && has_exception_name(line->message)))
        return LINE_NOISE;
    const struct known_message *known = messages_find(line->text, &match);
    if (known && known->meaning == MEANS_NOISE)
        return LINE_NOISE;

    bool is_exception = has_exception_name(line->message) ||
                        (scanner->in_traceback && !line->level && name_length(line->message));
    enum strength strength = strength_of(line, is_exception, known);
    /*
     * NCCL's result, such as "ncclSystemError: ...", stands between the error and its explanation.
     */
    if (is_exception && text_starts_with(line->message, "nccl"))
        strength = STRENGTH_WRAPPER;
    if (explains_last)
        strength = STRENGTH_EXCEPTION;
    if (strength == STRENGTH_NONE) {
        scanner->is_announced = false;
        if (line->level == LEVEL_WARN || strstr(line->text, "Warning: "))
            return LINE_NOISE;
        return LINE_ORDINARY;
    }
    start_error(error, line, strength);
    describe(error, line, is_exception, known, match);
    error->explains_last = explains_last;
    if (is_exception)
        end_traceback(scanner, line, error);
    else
        scanner->is_announced = line->level == LEVEL_FAILURE;
    error->is_fatal |= strstr(line->text, "what():") || (error->is_known && !is_exception);
    return LINE_ERROR;
}

/*
 * A line with a number such as 0.11 is a training's metrics, even if one of them is called error.
 */
static bool has_decimal_number(const char *text)
{
    for (const char *word = text; *word; word += *word != '\0') {
        size_t whole = strspn(word, TEXT_DIGITS);
        size_t fraction = whole && word[whole] == '.' ? strspn(word + whole + 1, TEXT_DIGITS) : 0;
        if (fraction && word[whole + 1 + fraction] != '.')
            return true;
        word += strcspn(word, " =:(");
    }
    return false;
}

bool errors_read_last_words(const struct line *line, struct error_line *error)
{
    if (line->level != LEVEL_NONE || !has_any_word(line->message, failure_words) ||
        has_decimal_number(line->message))
        return false;
    start_error(error, line, STRENGTH_LOGGED);
    return true;
}
