/* Text as editors and word processors save it. */
#ifndef IDR_UTIL_NORMALIZE_H
#define IDR_UTIL_NORMALIZE_H

#include "util/buf.h"

/*
 * Appends the text with LF line ends, no BOM, and plain blanks and quotes. A NUL becomes \x01, for
 * parsers to refuse.
 */
void text_normalize(struct buf *out, const char *bytes, size_t len);

#endif
