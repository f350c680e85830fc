#include "util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <limits.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/limits.h"
#include "util/normalize.h"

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

int file_read(struct buf *buf, const char *path, size_t limit, struct error *err)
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

void file_decode(struct buf *out, const char *bytes, size_t len)
{
    if (len < 2 || (memcmp(bytes, "\xff\xfe", 2) != 0 && memcmp(bytes, "\xfe\xff", 2) != 0)) {
        text_normalize(out, bytes, len);
        return;
    }
    iconv_t decoder = iconv_open("UTF-8//IGNORE", "UTF-16");
    bool opened = (intptr_t)decoder != -1;
    size_t room = 2 * len;
    char *utf8 = malloc(room);
    char *from = (char *)bytes;
    char *to = utf8;

    out->failed |= !opened || !utf8;
    if (!out->failed) {
        iconv(decoder, &from, &len, &to, &room);
        text_normalize(out, utf8, (size_t)(to - utf8));
    }
    if (opened)
        iconv_close(decoder);
    free(utf8);
}

const char *file_read_kernel(struct buf *buf, const char *format, ...)
{
    char path[PATH_MAX];
    struct error unused;
    va_list args;

    va_start(args, format);
    vsnprintf(path, sizeof path, format, args);
    va_end(args);
    buf_truncate(buf, 0);
    file_read(buf, path, KIB * KIB, &unused);
    return buf_text(buf);
}
