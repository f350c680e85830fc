#include "watch/task/progress.h"

#include <ctype.h>
#include <string.h>

#include "util/text.h"

#define CONTEXT_BYTES 48

static bool has_text(struct progress *progress, const char *text, const char *bytes, size_t len)
{
    char *seam = progress->last_bytes;
    size_t size = strlen(text);
    size_t edge = len < size - 1 ? len : size - 1;

    /* The seam holds the last size - 1 bytes before this read, and then the first ones of it. */
    memcpy(seam + size - 1, bytes, edge);
    bool found = memmem(seam, size - 1 + edge, text, size) || memmem(bytes, len, text, size);
    memmove(seam, len >= size - 1 ? bytes + len - edge : seam + edge, size - 1);
    return found;
}

/* A hash of the letters that lead up to the match, and of the rest of its word. */
static uint32_t shape_of(const char *bytes, const char *end, const char *match, size_t size)
{
    const char *start = match;
    const char *stop = match + size;
    char letters[2 * CONTEXT_BYTES + PROGRESS_SIZE];
    size_t len = 0;

    while (start > bytes && match - start < CONTEXT_BYTES && start[-1] != '\n' && start[-1] != '\r')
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

static bool ends_line(char c)
{
    return c == '\n' || c == '\r';
}

/* Copies the line around the match, without colours. A long one keeps the match in view. */
static void copy_line(char line[PROGRESS_LINE_SIZE], const char *bytes, const char *end,
                      const char *match)
{
    const char *at = match;
    size_t len = 0;

    while (at > bytes && !ends_line(at[-1]) && match - at < 2 * PROGRESS_LINE_SIZE / 3)
        at--;
    for (; at < end && !ends_line(*at) && len < PROGRESS_LINE_SIZE - 1; at++) {
        if (*at == '\x1b')
            for (at++; at + 1 < end && *at && strchr(TEXT_DIGITS "[;?", *at);)
                at++;
        else if (*at)
            line[len++] = (char)(*at == '\t' ? ' ' : *at);
    }
    line[len] = '\0';
    text_sanitize(line);
}

bool progress_find(struct progress *progress, const char *text, const char *bytes, size_t len,
                   uint32_t writers, int64_t now)
{
    struct progress_lines *lines = &progress->lines;
    const char *end = bytes + len;
    const char *last = NULL;
    size_t size = strlen(text);

    if (!size || !has_text(progress, text, bytes, len))
        return false;
    for (const char *at = bytes; (at = memmem(at, (size_t)(end - at), text, size));) {
        struct line_shape *shape =
            progress->has_begun ? NULL : find_shape(progress, shape_of(bytes, end, at, size));
        if (shape && !shape->count++) {
            shape->first_at = now;
            copy_line(shape->first, bytes, end, at);
        }
        if (shape && shape->count > writers) {
            progress->has_begun = true;
            lines->first_at = shape->first_at;
            TEXT_COPY(lines->first, shape->first);
        }
        for (last = at; at < end && !ends_line(*at);)
            at++;
    }
    if (progress->has_begun && last) {
        lines->last_at = now;
        copy_line(lines->last, bytes, end, last);
    }
    return progress->has_begun;
}

void progress_merge(struct progress_lines *into, const struct progress_lines *other)
{
    if (other->first_at && (!into->first_at || other->first_at < into->first_at)) {
        into->first_at = other->first_at;
        TEXT_COPY(into->first, other->first);
    }
    if (other->last_at && other->last_at >= into->last_at) {
        into->last_at = other->last_at;
        TEXT_COPY(into->last, other->last);
    }
}
