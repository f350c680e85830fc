#include "watch/output/lines.h"

#include <stdlib.h>
#include <string.h>

#include "util/limits.h"
#include "util/text.h"

/* A logger's prefix ends within this many bytes. */
#define PREFIX_MAX 120U

static int64_t time_of_next(struct line_reader *reader, int stream)
{
    const struct stream_text *text = &reader->streams[stream];
    size_t *stamp = &reader->stamp[stream];

    if (reader->at[stream] >= text->len)
        return INT64_MAX;
    while (*stamp + 1 < text->stamp_count &&
           text->stamps[*stamp + 1].offset <= text->offset + reader->at[stream])
        ++*stamp;
    if (text->stamp_count)
        return text->stamps[*stamp].time;
    return 0;
}

/* A progress bar ends its lines with a carriage return. Colour codes are dropped. */
static void copy_line(struct line_reader *reader, int stream)
{
    const struct stream_text *text = &reader->streams[stream];
    size_t *at = &reader->at[stream];
    bool in_code = false;
    size_t len = 0;

    while (*at < text->len) {
        char c = text->bytes[(*at)++];
        if (c == '\n' || c == '\r')
            break;
        if (c == '\x1b')
            in_code = true;
        else if (in_code)
            in_code = c && strchr(TEXT_DIGITS "[;?", c);
        else if (c && len < sizeof reader->buffer - 1)
            reader->buffer[len++] = (char)(c == '\t' ? ' ' : c);
    }
    while (len && reader->buffer[len - 1] == ' ')
        len--;
    reader->buffer[len] = '\0';
}

/* Passes over PyTorch's "[rank3]: ", and torchrun's "[default0]:" with any role in it. */
static const char *skip_labels(const char *text, struct line *line)
{
    while (*text == '[') {
        const char *end = text + strcspn(text, "] ");
        if (!text_starts_with(end, "]:") || !strchr(TEXT_DIGITS, end[-1]))
            break;
        bool is_rank = text_starts_with(text, "[rank");
        if (is_rank)
            line->rank = (uint32_t)(strtoul(text + strlen("[rank"), NULL, 10) % TASKS_MAX);
        line->from_hook = is_rank && end[2] == ' ';
        text = end + strlen("]:") + line->from_hook;
    }
    return text;
}

/*
 * A bar has no line end, so the next message often follows it on the same line. We know tqdm's by
 * its last part, as in "[00:01<00:09, 5.0it/s, loss=0.3]", since a path may hold "it/s" too.
 */
static const char *skip_progress_bar(const char *text, struct line *line)
{
    for (const char *open = text; (open = strchr(open, '[')); open++) {
        size_t clock = strspn(open + 1, TEXT_DIGITS ":");
        size_t len = strcspn(open, "]");
        if (clock < strlen("00:00") || !strchr("<,", open[1 + clock]) || !open[len])
            continue;
        if (memmem(open, len, "/s", 2) || memmem(open, len, "s/", 2)) {
            line->is_progress_bar = true;
            return open + len + 1;
        }
    }
    return text;
}

static enum line_level level_of_word(const char *word)
{
    if (text_is_one_of(word, "ERROR CRITICAL FATAL E F"))
        return LEVEL_FAILURE;
    if (text_is_one_of(word, "WARNING WARN W"))
        return LEVEL_WARN;
    if (text_is_one_of(word, "INFO DEBUG TRACE I V"))
        return LEVEL_INFO;
    return LEVEL_NONE;
}

/* Google's format, as in "E0101 10:00:00.5 77 a.cc:9] ", and PyTorch's "[E101 ...] ". */
static const char *skip_glog_prefix(const char *text, struct line *line)
{
    const char *letter = text + (*text == '[');
    const char *end = strstr(text, "] ");
    size_t digits = *letter ? strspn(letter + 1, TEXT_DIGITS) : 0;

    if (!end || (digits < 3 && letter == text) || letter[1 + digits] != ' ')
        return text;
    line->level = level_of_word((char[]){*letter, '\0'});
    if (line->level)
        return end + strlen("] ");
    return text;
}

/*
 * Python's logging puts the level anywhere in a prefix. What follows an exception's name is none.
 */
static const char *skip_level(const char *text, struct line *line)
{
    for (const char *at = text; *at && (size_t)(at - text) < PREFIX_MAX;) {
        size_t len = strspn(at, TEXT_ALNUM "_");
        char word[16] = "";
        if (len > strlen("Error") && text_starts_with(at + len - strlen("Error"), "Error:"))
            break;
        if (len > 1 && len < sizeof word)
            text_copy(word, len + 1, at);
        line->level = level_of_word(word);
        if (line->level) {
            at += len;
            /* The default format has the logger's name next: "ERROR:root:text". */
            size_t name = *at == ':' ? strspn(at + 1, TEXT_ALNUM "._") : 0;
            if (name && at[1 + name] == ':')
                at += 1 + name;
            return at + strspn(at, " -|:]");
        }
        at += len ? len : 1;
    }
    return text;
}

/* Time stamps, and anything in brackets, such as "[PG ID 0 Rank 2]". */
static const char *skip_decorations(const char *text)
{
    for (;;) {
        text += strspn(text, " -|");
        size_t stamp = strspn(text, TEXT_DIGITS "-:.,/TZ+");
        size_t bracket = strcspn(text, "]");
        if (stamp >= strlen("10:00:00") && (text[stamp] == ' ' || !text[stamp]))
            text += stamp;
        else if (*text == '[' && bracket < PREFIX_MAX && text[bracket] &&
                 !text_starts_with(text, "[Errno"))
            text += bracket + 1 + (text[bracket + 1] == ':');
        else
            return text;
    }
}

static const char *find_message(const char *text, struct line *line)
{
    /* What stands before these only says who passes the error on. */
    static const char *const carriers[] = {
        "what():", "terminated with exception:", "absl::Status:"};
    const char *message = skip_glog_prefix(text, line);

    if (!line->level)
        message = skip_level(message, line);
    for (size_t i = 0; i < COUNT_OF(carriers); i++) {
        const char *found = strstr(message, carriers[i]);
        if (found) {
            message = found + strlen(carriers[i]);
            if (!line->level)
                line->level = LEVEL_FAILURE;
        }
    }
    return skip_decorations(message);
}

bool lines_next(struct line_reader *reader, struct line *line)
{
    do {
        int64_t out = time_of_next(reader, STREAM_OUT);
        int64_t err = time_of_next(reader, STREAM_ERR);
        if (out == INT64_MAX && err == INT64_MAX)
            return false;
        *line = (struct line){.rank = NO_RANK, .stream = STREAM_OUT, .time = out};
        if (err < out)
            *line = (struct line){.rank = NO_RANK, .stream = STREAM_ERR, .time = err};
        copy_line(reader, line->stream);
        line->text = skip_labels(skip_progress_bar(skip_labels(reader->buffer, line), line), line);
    } while (!*line->text && !line->is_progress_bar);
    line->is_progress_bar = !*line->text;
    line->message = find_message(line->text, line);
    return true;
}
