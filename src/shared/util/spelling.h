/* Finds the closest spelling. Start from {.wanted = NAME} and offer each candidate. */
#ifndef IDR_UTIL_SPELLING_H
#define IDR_UTIL_SPELLING_H

#include <stdbool.h>
#include <stddef.h>

struct nearest {
    const char *wanted;
    size_t distance;
    char name[72]; /* empty until a candidate was offered */
};

void nearest_offer(struct nearest *nearest, const char *candidate);

/* Whether it is near enough to be worth naming. */
bool nearest_is_close(const struct nearest *nearest);

#endif
