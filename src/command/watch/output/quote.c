#include "watch/output/quote.h"

#include <stdio.h>
#include <string.h>

#include "util/text.h"
#include "watch/output/errors.h"

#define FIRST_LINES 4U
#define GAP "..."

void quote_add(struct cause *cause, const char *text)
{
    struct quoted_line *lines = cause->quote;
    size_t len = strlen(text);
    int half = QUOTE_LINE_SIZE / 2 - (int)sizeof GAP;
    char line[QUOTE_LINE_SIZE];

    if (len < sizeof line)
        TEXT_COPY(line, text);
    else
        snprintf(line, sizeof line, "%.*s " GAP " %s", half, text, text + len - half);
    text_sanitize(line);
    /* A watchdog and a destructor repeat the error that they pass on. */
    for (uint32_t i = 0; i < cause->quote_count; i++)
        if (strcmp(lines[i].text, line) == 0)
            return;
    if (!*line)
        return;
    if (cause->quote_count == QUOTE_LINES) {
        memmove(&lines[FIRST_LINES], &lines[FIRST_LINES + 1],
                (QUOTE_LINES - FIRST_LINES - 1) * sizeof *lines);
        TEXT_COPY(lines[FIRST_LINES].text, GAP);
        cause->quote_count--;
    }
    TEXT_COPY(lines[cause->quote_count].text, line);
    cause->quote_count++;
}

/* An exception's text may have many lines, which come at once, and bear the same label. */
static bool continues_text(const struct error_line *error, const struct line *line,
                           enum line_sort sort)
{
    bool is_text = sort == LINE_ORDINARY || sort == LINE_REST || sort == LINE_INDENTED;

    return is_text && !line->level && !line->is_progress_bar && line->rank == error->rank &&
           line->time - error->time <= BURST_MS;
}

void quote_errors(struct cause *cause, const struct output *output, struct quote_span span)
{
    struct line_reader reader = {.streams = output->streams};
    struct error_scanner scanners[STREAMS] = {{0}};
    struct error_line open = {0}; /* the error whose text may go on */
    struct error_line error;
    struct line line;

    for (size_t number = 0; lines_next(&reader, &line); number++) {
        if (!cause_owns_line(output, &line))
            continue;
        enum line_sort sort = errors_scan(&scanners[line.stream], &line, &error);
        if (number < span.first_line || (span.is_launcher && line.rank != span.worker))
            continue;
        bool is_telling =
            sort == LINE_ERROR && (error.strength > STRENGTH_WRAPPER || error.is_raised);
        if (is_telling && number < span.end_line) {
            quote_add(cause, error.frame);
            quote_add(cause, line.message);
            open = error;
        } else if (open.strength && line.stream == open.stream) {
            if (open.is_raised && continues_text(&open, &line, sort))
                quote_add(cause, line.text + strspn(line.text, " "));
            else
                open.strength = STRENGTH_NONE;
        }
    }
}
