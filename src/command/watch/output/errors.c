#include "watch/output/errors.h"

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

/* The length of the dotted name in "name", "name: text" or "name('text')", or 0. */
static size_t name_length(const char *message)
{
    size_t len = strspn(message, TEXT_ALNUM "._");

    if (!message[len] || (message[len] == ':' && strchr(" ", message[len + 1])))
        return len;
    if (message[len] == '(' && message[len + 1] && strchr("\"'", message[len + 1]))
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

    return strncasecmp(message, "error: ", strlen("error: ")) == 0 ||
           text_starts_with(message, "Error ") || text_has_any(message, labels);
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
    static const char *const asides[] = {"Exception ignored", "Exception in thread",
                                         "Error in atexit", ", in _run_finalizers", NULL};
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
        if (rank) {
            scanner->names_rank = true;
            scanner->named_rank = (uint32_t)(text_number_after(rank, "(RANK ") % TASKS_MAX);
        }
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
    *error = (struct error_line){.strength = strength,
                                 .rank = line->rank,
                                 .named_rank = NO_RANK,
                                 .stream = line->stream,
                                 .time = line->time};
    /* A download that times out speaks as a victim does, but not of another rank. */
    bool is_download = strstr(line->message, "[Errno") || strcasestr(line->message, "http");

    error->meaning = MEANS_UNSURE;
    if (!is_download && has_any_word(line->message, victim_words))
        error->meaning = MEANS_LIKE_VICTIM;
    errors_copy_text(error->text, line->message);
}

/* A quote opens after a blank or a sign, which an apostrophe does not. */
static bool is_in_quotes(const char *text, const char *place)
{
    char quote = '\0';

    for (const char *at = text; at < place; at++) {
        /* In "RuntimeError('text')" the quotes hold the error itself. */
        bool opens = strchr("\"'`", *at) && (at == text || !strchr(TEXT_ALNUM, at[-1])) &&
                     !(at - text > 5 && text_starts_with(at - 6, "Error("));
        if (*at == quote)
            quote = '\0';
        else if (!quote && opens)
            quote = *at;
    }
    return quote;
}

/* Words about hardware can cost a node, so they do not count in data, or in a denial. */
static bool only_mentions(const struct line *line, const struct known_message *known,
                          const char *match)
{
    if (known->kind != FAULT_HARDWARE && known->kind != FAULT_SETUP)
        return false;
    if (is_in_quotes(line->text, match))
        return true;
    if (match - line->text >= 3 && strncasecmp(match - 3, "no ", 3) == 0)
        return true;
    return known->kind == FAULT_HARDWARE && is_own_exception(line->message);
}

/* Python's form is "file:line: SomeWarning: text". */
static bool is_warning(const struct line *line)
{
    const char *category = strstr(line->text, "Warning: ");

    return category && memchr(line->text, ':', (size_t)(category - line->text)) &&
           !has_exception_name(line->message);
}

static void describe_known(struct error_line *error, const struct line *line,
                           const struct known_message *known, const char *match)
{
    error->is_known = true;
    if (known->meaning == MEANS_PORT_DOWN)
        error->meaning = MEANS_OWN;
    else
        error->meaning = (enum meaning)known->meaning;
    error->kind = known->kind;
    copy_message(error, line->message, match);
}

static void describe_exception(struct error_line *error, const struct line *line, bool has_quote)
{
    /* An error from the operating system or from a GPU's libraries may be the node's. */
    static const char *const outsiders[] = {"[Errno", "nccl",   "cuda",  "hip",
                                            "gpu",    "cublas", "cudnn", NULL};

    if (is_own_exception(line->message)) {
        error->meaning = MEANS_OWN;
        error->kind = FAULT_PROGRAM;
    } else if (error->meaning == MEANS_UNSURE && !messages_tell_of_outage(line->message) &&
               (has_quote || !has_any_word(line->message, outsiders))) {
        error->kind = FAULT_PROGRAM;
    }
}

/* Moves what the scanner has gathered about a traceback into the exception that ends it. */
static void end_traceback(struct error_scanner *scanner, const struct line *line,
                          struct error_line *error)
{
    error->is_fatal = line->from_hook || (scanner->from_top && !scanner->is_announced);
    error->is_chained = scanner->is_chained;
    error->is_raised = true;
    if (scanner->names_rank)
        error->named_rank = scanner->named_rank;
    TEXT_COPY(error->frame, scanner->frame);
    if (scanner->is_aside) {
        error->is_fatal = false;
        error->strength = STRENGTH_LOGGED;
    }
    *scanner = (struct error_scanner){.awaits_rest = line->text[strlen(line->text) - 1] == ':'};
}

/* An indented line is source code, unless C++, rich or an exception group has indented it. */
static bool is_source_code(const struct line *line)
{
    if (*line->text != ' ' || line->level != LEVEL_NONE)
        return false;
    return !strchr(line->text, '|') || !has_exception_name(line->message);
}

enum line_sort errors_scan(struct error_scanner *scanner, const struct line *line,
                           struct error_line *error)
{
    bool explains_last = scanner->awaits_explanation;
    bool is_rest = scanner->awaits_rest;
    const char *match = NULL;

    scanner->awaits_rest = false;
    scanner->awaits_explanation = strcmp(line->message, "Last error:") == 0;
    if (scanner->awaits_explanation || scan_traceback(scanner, line))
        return LINE_NOISE;
    if (is_source_code(line) && !is_rest)
        return LINE_INDENTED;
    if (is_warning(line))
        return LINE_NOISE;
    const struct known_message *known = messages_find(line->text, &match);
    bool is_mention = known && only_mentions(line, known, match);
    if (is_mention)
        known = NULL;
    int meaning = known ? known->meaning : MEANS_NOTHING;
    if (meaning == MEANS_NOISE)
        return LINE_NOISE;
    bool is_exception = has_exception_name(line->message) ||
                        (scanner->in_traceback && !line->level && name_length(line->message));
    enum strength strength = strength_of(line, is_exception, known);
    /*
     * NCCL's result, such as "ncclSystemError: ...", stands between an error and its explanation.
     */
    if (is_exception && text_starts_with(line->message, "nccl"))
        strength = STRENGTH_WRAPPER;
    if (explains_last)
        strength = STRENGTH_EXCEPTION;

    start_error(error, line, strength);
    if (known && meaning != MEANS_WRAPPER)
        describe_known(error, line, known, match);
    else if (is_exception && !known)
        describe_exception(error, line, is_mention);
    if (meaning == MEANS_PORT_UP)
        return LINE_PORT_UP;
    if (meaning == MEANS_PORT_DOWN && !explains_last)
        return LINE_PORT_DOWN;
    if (strength == STRENGTH_NONE) {
        scanner->is_announced = false;
        if (line->level == LEVEL_WARN || strstr(line->text, "Warning: "))
            return LINE_NOISE;
        if (is_rest && !line->level && !line->is_progress_bar)
            return LINE_REST;
        return LINE_ORDINARY;
    }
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

bool errors_may_be_last_words(const struct line *line)
{
    return line->level == LEVEL_NONE && !has_decimal_number(line->message);
}

bool errors_read_last_words(const struct line *line, struct error_line *error)
{
    if (!errors_may_be_last_words(line) || !has_any_word(line->message, failure_words))
        return false;
    start_error(error, line, STRENGTH_LOGGED);
    return true;
}
