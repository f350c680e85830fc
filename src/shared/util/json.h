/* Writing JSON. */
#ifndef IDR_UTIL_JSON_H
#define IDR_UTIL_JSON_H

#include <time.h>

#include "util/buf.h"

/* Appends a string. NULL becomes null, and bytes that are not UTF-8 become U+FFFD. */
void json_add_text(struct buf *out, const char *text);

/* Appends a comma, and then a member with that string. */
void json_add_member(struct buf *out, const char *name, const char *text);

/* The same with a local time in ISO 8601. 0 becomes null. */
void json_add_date(struct buf *out, const char *name, time_t date);

#endif
