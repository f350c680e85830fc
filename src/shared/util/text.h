/* Small helpers for text that people typed. None depends on the locale. */
#ifndef IDR_UTIL_TEXT_H
#define IDR_UTIL_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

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

/* The number that follows the first `key` in the text, or 0. */
uint64_t text_number_after(const char *text, const char *key);

/* The last part of a path. */
const char *text_base_name(const char *path);

/* Whether `text` contains one of the `parts`, which end with NULL. */
bool text_has_any(const char *text, const char *const *parts);

/* Whether the text holds a path of Python's own, or of an installed package. */
bool text_is_library_path(const char *text);

/* Whether `word` is one of the blank-separated `words`. */
bool text_is_one_of(const char *word, const char *words);

char text_lower_one(char c);

/* Both edit in place. */
char *text_trim(char *text);
void text_lower(char *text);

/* The number of comma-separated fields; 0 for NULL or "". */
uint32_t text_count_fields(const char *text);
uint32_t text_hash(const char *text, size_t len);

/* The length of the UTF-8 character at `text`, or 0 if it is malformed. */
size_t text_char_length(const char *text);

/* Whether a control character starts at `text`: C0, DEL or C1. */
bool text_is_control(const char *text);

/* Control characters and stray bytes become '?', so that nothing can drive a terminal. */
void text_sanitize(char *text);

/* Appends a moment in local time, by a format of strftime(). */
void text_add_date(struct buf *out, const char *format, time_t date);

/* Appends its two largest units, as in "3 d 4 h" or "41 s". */
void text_add_duration(struct buf *out, int64_t seconds);

/* "" in place of NULL. */
static inline const char *text_or_empty(const char *text)
{
    return text ? text : "";
}

/* The ending of a noun, for this many. */
static inline const char *text_plural(size_t count)
{
    return count == 1 ? "" : "s";
}

#endif
