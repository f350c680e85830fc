#include "util/buf.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool reserve(struct buf *buf, size_t more)
{
    if (buf->failed)
        return false;
    if (buf->data && buf->len + more < buf->cap)
        return true;

    size_t cap = buf->cap ? buf->cap : 64;
    while (cap <= buf->len + more)
        cap *= 2;
    char *data = realloc(buf->data, cap);
    if (!data) {
        buf->failed = true;
        return false;
    }
    buf->data = data;
    buf->cap = cap;
    return true;
}

void buf_add(struct buf *buf, const void *bytes, size_t len)
{
    if (!reserve(buf, len))
        return;
    if (len)
        memcpy(buf->data + buf->len, bytes, len);
    buf->len += len;
    buf->data[buf->len] = '\0';
}

void buf_puts(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    int len = vsnprintf(NULL, 0, format, args);
    va_end(args);
    if (len < 0 || !reserve(buf, (size_t)len))
        return;
    va_start(args, format);
    vsnprintf(buf->data + buf->len, (size_t)len + 1, format, args);
    va_end(args);
    buf->len += (size_t)len;
}

void buf_truncate(struct buf *buf, size_t len)
{
    if (len < buf->len) {
        buf->len = len;
        buf->data[len] = '\0';
    }
}

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}

void buf_consume(struct buf *buf, size_t len)
{
    if (len >= buf->len) {
        buf_free(buf);
        return;
    }
    buf->len -= len;
    memmove(buf->data, buf->data + len, buf->len + 1);
}

const char *buf_text(const struct buf *buf)
{
    return buf->data ? buf->data : "";
}

int buf_check(const struct buf *buf, struct error *err)
{
    return buf->failed ? error_set(err, "out of memory") : 0;
}

/* Returns 0 or an errno value. */
static int read_all(struct buf *buf, int fd, size_t limit)
{
    struct stat st;
    char chunk[4096];
    size_t start = buf->len;

    if (fstat(fd, &st) < 0)
        return errno;
    if (!S_ISREG(st.st_mode))
        return EINVAL;
    for (;;) {
        ssize_t got = read(fd, chunk, sizeof chunk);
        if (got == 0)
            return buf->failed ? ENOMEM : 0;
        if (got < 0 && errno != EINTR)
            return errno;
        if (got > 0)
            buf_add(buf, chunk, (size_t)got);
        if (buf->len - start > limit)
            return EFBIG;
    }
}

int buf_read_file(struct buf *buf, const char *path, size_t limit, struct error *err)
{
    /* O_NONBLOCK: opening a FIFO must not wait for a writer. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    int cause = fd < 0 ? errno : read_all(buf, fd, limit);

    if (fd >= 0)
        close(fd);
    if (cause == 0)
        return 0;
    if (cause == EFBIG)
        error_format(err, "%.300s: larger than the limit of %zu KiB; shorten it", path,
                     limit / 1024);
    else
        error_format(err, "%.300s: cannot be read (%s); check its path and permissions", path,
                     cause == EINVAL ? "not a regular file" : strerror(cause));
    errno = cause;
    return -1;
}

void *array_grow(void *array, size_t count, size_t element_size)
{
    /* The capacity is the next power of two, so it needs no field of its own. */
    if (count & (count - 1))
        return array;
    return reallocarray(array, count ? 2 * count : 1, element_size);
}
