/* Small helpers for text that people typed. None depends on the locale. */
#ifndef IDR_UTIL_TEXT_H
#define IDR_UTIL_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/buf.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define TEXT_DIGITS "0123456789"
#define TEXT_ALNUM "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz" TEXT_DIGITS
#define TEXT_BLANKS " \t\r\n\f\v"

/* Copies as much as fits, and always terminates. */
void text_copy(char *to, size_t size, const char *from);
#define TEXT_COPY(array, from) text_copy(array, sizeof(array), from)

/* Whether `text` is one or more of the `allowed` characters. */
bool text_made_of(const char *text, const char *allowed);
bool text_starts_with(const char *text, const char *prefix);

/* Decimal digits only, within [low, high]. `text` may be NULL. */
bool text_to_u32(const char *text, uint32_t low, uint32_t high, uint32_t *value);

/* Both edit in place. */
char *text_trim(char *text);
void text_lower(char *text);

/* The number of comma-separated fields; 0 for NULL or "". */
uint32_t text_count_fields(const char *text);
uint32_t text_hash(const char *text, size_t len);

/*
 * Appends plain UTF-8 with LF line ends, given what an editor saved: a BOM, UTF-16, CRLF or CR,
 * and the blanks and quotes of a word processor. A NUL becomes \x01, for parsers to refuse.
 */
void text_normalize(struct buf *out, const char *bytes, size_t len);

/* Finds the closest spelling. Start from {.wanted = NAME} and offer each candidate. */
struct nearest {
    const char *wanted;
    size_t distance;
    char name[72]; /* empty until a candidate was offered */
};
void nearest_offer(struct nearest *nearest, const char *candidate);

#endif
