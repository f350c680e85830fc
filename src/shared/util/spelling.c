#include "util/spelling.h"

#include <string.h>

#include "util/text.h"

#define SPELLING_MAX 64

static size_t smaller(size_t a, size_t b)
{
    if (a < b)
        return a;
    return b;
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t row[SPELLING_MAX + 1];
    size_t a_len = strnlen(a, SPELLING_MAX);
    size_t b_len = strnlen(b, SPELLING_MAX);

    for (size_t j = 0; j <= SPELLING_MAX; j++)
        row[j] = j;
    for (size_t i = 1; i <= a_len; i++) {
        size_t diagonal = row[0];
        row[0] = i;
        for (size_t j = 1; j <= b_len; j++) {
            size_t swap = diagonal + (text_lower_one(a[i - 1]) != text_lower_one(b[j - 1]));
            diagonal = row[j];
            row[j] = smaller(swap, smaller(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_len];
}

void nearest_offer(struct nearest *nearest, const char *candidate)
{
    size_t distance = edit_distance(nearest->wanted, candidate);

    if (!nearest->name[0] || distance < nearest->distance) {
        nearest->distance = distance;
        TEXT_COPY(nearest->name, candidate);
    }
}

bool nearest_is_close(const struct nearest *nearest)
{
    return nearest->name[0] && 2 * nearest->distance <= strlen(nearest->wanted);
}
