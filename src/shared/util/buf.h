/* A growing byte string. Start from {0}; append freely; check `failed` once at the end. */
#ifndef IDR_UTIL_BUF_H
#define IDR_UTIL_BUF_H

#include <stdbool.h>
#include <stddef.h>

#include "util/error.h"

struct buf {
    char *data; /* NUL-terminated once anything was added */
    size_t len;
    size_t cap;
    bool failed; /* memory ran out */
};

void buf_add(struct buf *buf, const void *bytes, size_t len);
void buf_puts(struct buf *buf, const char *text);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void buf_truncate(struct buf *buf, size_t len);
void buf_free(struct buf *buf);

/* Drops the first `len` bytes. An emptied buffer gives its memory back. */
void buf_consume(struct buf *buf, size_t len);

/* Never NULL. */
const char *buf_text(const struct buf *buf);

/* Returns 0, or -1 if an earlier append ran out of memory. */
int buf_check(const struct buf *buf, struct error *err);

/* Makes room for one more element. Returns the array, or NULL and leaves it as it was. */
void *array_grow(void *array, size_t count, size_t element_size);

#endif
