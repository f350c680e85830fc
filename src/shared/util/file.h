/* Reading whole files, within a limit. */
#ifndef IDR_UTIL_FILE_H
#define IDR_UTIL_FILE_H

#include "util/buf.h"

/* Appends a regular file of at most `limit` bytes. On failure errno is the cause. */
int file_read(struct buf *buf, const char *path, size_t limit, struct error *err);

/* Appends a text file's bytes as normalized UTF-8. Windows also saves UTF-16. */
void file_decode(struct buf *out, const char *bytes, size_t len);

/* Replaces `buf` with a file of /proc or /sys. Returns its text, which is "" on any failure. */
const char *file_read_kernel(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
