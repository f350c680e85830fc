#include "util/normalize.h"

#include <string.h>

#include "util/text.h"

/* Appends the plain form of what starts at `bytes`, and returns how much that was. */
static size_t add_plain(struct buf *out, const char *bytes, size_t len)
{
    static const char *const swaps[][2] = {
        {"\r\n", "\n"},         {"\r", "\n"},          {"\xef\xbb\xbf", ""},
        {"\xe2\x80\x8b", ""},   {"\xc2\xa0", " "},     {"\xe2\x80\x9c", "\""},
        {"\xe2\x80\x9d", "\""}, {"\xe2\x80\x98", "'"}, {"\xe2\x80\x99", "'"},
    };

    for (size_t i = 0; i < COUNT_OF(swaps); i++) {
        size_t from = strlen(swaps[i][0]);
        if (from <= len && memcmp(bytes, swaps[i][0], from) == 0) {
            buf_puts(out, swaps[i][1]);
            return from;
        }
    }
    buf_add(out, *bytes ? bytes : "\x01", 1);
    return 1;
}

void text_normalize(struct buf *out, const char *bytes, size_t len)
{
    buf_puts(out, "");
    for (size_t at = 0; at < len;)
        at += add_plain(out, bytes + at, len - at);
}
