/* Writing JSON. */
#ifndef IDR_UTIL_JSON_H
#define IDR_UTIL_JSON_H

#include "util/buf.h"

/* Appends a string. NULL becomes null, and bytes that are not UTF-8 become U+FFFD. */
void json_add_text(struct buf *out, const char *text);

#endif
