#include "watch/task/progress.h"

#include <ctype.h>
#include <string.h>

#include "util/text.h"

#define CONTEXT_BYTES 48

/* A hash of the letters that lead up to the match, and of the rest of its word. */
static uint32_t shape_of(const char *bytes, const char *end, const char *match, size_t size)
{
    const char *start = match;
    const char *stop = match + size;
    char letters[2 * CONTEXT_BYTES + PROGRESS_SIZE];
    size_t len = 0;

    while (start > bytes && match - start < CONTEXT_BYTES)
        start--;
    while (stop < end && stop - match < CONTEXT_BYTES &&
           (isalpha((unsigned char)*stop) || *stop == '_'))
        stop++;
    for (; start < stop; start++)
        if (isalpha((unsigned char)*start))
            letters[len++] = *start;
    return text_hash(letters, len) | 1U;
}

static struct line_shape *find_shape(struct progress *progress, uint32_t shape)
{
    for (size_t i = 0; i < COUNT_OF(progress->seen); i++)
        if (progress->seen[i].shape == shape)
            return &progress->seen[i];
    struct line_shape *oldest = &progress->seen[progress->next++ % COUNT_OF(progress->seen)];
    *oldest = (struct line_shape){.shape = shape};
    return oldest;
}

void progress_copy_line(char line[PROGRESS_LINE_SIZE], const char *bytes, const char *end,
                        const char *match)
{
    const char *at = match;
    size_t len = 0;

    while (at > bytes && match - at < 2 * PROGRESS_LINE_SIZE / 3)
        at--;
    for (; at < end && len < PROGRESS_LINE_SIZE - 1; at++) {
        if (*at == '\x1b')
            for (at++; at + 1 < end && *at && strchr(TEXT_DIGITS "[;?", *at);)
                at++;
        else if (*at)
            line[len++] = (char)(*at == '\t' ? ' ' : *at);
    }
    line[len] = '\0';
    text_sanitize(line);
}

/* Returns where the line is to be kept, or NULL. */
static char *count_match(struct progress *progress, size_t size, uint32_t writers, int64_t now)
{
    struct progress_lines *lines = &progress->lines;
    const char *end = progress->line + progress->len;

    if (!progress->has_begun) {
        struct line_shape *shape =
            find_shape(progress, shape_of(progress->line, end, progress->match, size));
        if (!shape->count++) {
            shape->first_at = now;
            return shape->first;
        }
        if (shape->count <= writers)
            return NULL;
        progress->has_begun = true;
        lines->first_at = shape->first_at;
        TEXT_COPY(lines->first, shape->first);
    }
    lines->last_at = now;
    return lines->last;
}

/* Returns whether the line has gained a match that counts. */
static bool search_line(struct progress *progress, const char *text, uint32_t writers, int64_t now)
{
    size_t size = strlen(text);
    size_t from = progress->searched < size ? 0 : progress->searched - size + 1;
    const char *match = memmem(progress->line + from, progress->len - from, text, size);

    progress->searched = progress->len;
    if (match) {
        progress->lines.has_text = true;
        progress->match = match;
        progress->kept = count_match(progress, size, writers, now);
    }
    if (progress->kept)
        progress_copy_line(progress->kept, progress->line, progress->line + progress->len,
                           progress->match);
    return match && progress->has_begun;
}

static void cut_line(struct progress *progress, size_t remaining)
{
    memmove(progress->line, progress->line + progress->len - remaining, remaining);
    progress->searched = progress->len = remaining;
    progress->kept = NULL;
}

bool progress_find(struct progress *progress, const char *text, const char *bytes, size_t len,
                   uint32_t writers, int64_t now)
{
    bool found = false;

    if (!*text)
        return false;
    for (const char *at = bytes; at < bytes + len; at++) {
        bool ends_line = *at == '\n' || *at == '\r';
        if (!ends_line)
            progress->line[progress->len++] = *at;
        if (ends_line || progress->len == sizeof progress->line) {
            found |= search_line(progress, text, writers, now);
            cut_line(progress, ends_line ? 0 : PROGRESS_SIZE);
        }
    }
    return search_line(progress, text, writers, now) || found;
}

void progress_merge(struct progress_lines *into, const struct progress_lines *other)
{
    into->has_text |= other->has_text;
    if (other->first_at && (!into->first_at || other->first_at < into->first_at)) {
        into->first_at = other->first_at;
        TEXT_COPY(into->first, other->first);
    }
    if (other->last_at && other->last_at >= into->last_at) {
        into->last_at = other->last_at;
        TEXT_COPY(into->last, other->last);
    }
}
