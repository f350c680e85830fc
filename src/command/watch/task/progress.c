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

static uint32_t count_shape(struct progress *progress, uint32_t shape)
{
    for (size_t i = 0; i < COUNT_OF(progress->seen); i++)
        if (progress->seen[i].shape == shape)
            return ++progress->seen[i].count;
    size_t oldest = progress->next++ % COUNT_OF(progress->seen);
    progress->seen[oldest].shape = shape;
    return progress->seen[oldest].count = 1;
}

bool progress_find(struct progress *progress, const char *text, const char *bytes, size_t len,
                   uint32_t writers)
{
    const char *end = bytes + len;
    size_t size = strlen(text);

    if (!size || !has_text(progress, text, bytes, len))
        return false;
    for (const char *at = bytes;
         !progress->has_begun && (at = memmem(at, (size_t)(end - at), text, size));) {
        progress->has_begun = count_shape(progress, shape_of(bytes, end, at, size)) > writers;
        while (at < end && *at != '\n' && *at != '\r')
            at++;
    }
    return progress->has_begun;
}
