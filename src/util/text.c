#include "util/text.h"

#include <string.h>

void text_copy(char *to, size_t size, const char *from)
{
    size_t len = strnlen(from, size - 1);

    memcpy(to, from, len);
    to[len] = '\0';
}

bool text_made_of(const char *text, const char *allowed)
{
    return *text && text[strspn(text, allowed)] == '\0';
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_to_u32(const char *text, uint32_t low, uint32_t high, uint32_t *value)
{
    uint64_t sum = 0;

    if (!text || !text_made_of(text, TEXT_DIGITS))
        return false;
    for (; *text; text++) {
        sum = sum * 10 + (uint64_t)(*text - '0');
        if (sum > high)
            return false;
    }
    if (sum < low)
        return false;
    *value = (uint32_t)sum;
    return true;
}

char *text_trim(char *text)
{
    text += strspn(text, TEXT_BLANKS);
    size_t len = strlen(text);
    while (len && strchr(TEXT_BLANKS, text[len - 1]))
        len--;
    text[len] = '\0';
    return text;
}

static char lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

void text_lower(char *text)
{
    for (; *text; text++)
        *text = lower(*text);
}

uint32_t text_count_fields(const char *text)
{
    uint32_t count = 1;

    if (!text || !*text)
        return 0;
    for (; *text; text++)
        count += *text == ',';
    return count;
}

/* FNV-1a. It tells values apart; it keeps no secret. */
uint32_t text_hash(const char *text, size_t len)
{
    uint32_t hash = 2166136261U;

    for (size_t i = 0; i < len; i++)
        hash = (hash ^ (unsigned char)text[i]) * 16777619U;
    return hash;
}

static void add_utf8(struct buf *out, uint32_t code)
{
    static const unsigned char lead[] = {0x00, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    unsigned char bytes[4] = {(unsigned char)(lead[more] | code >> (6 * more))};

    for (int i = 1; i <= more; i++)
        bytes[i] = (unsigned char)(0x80 | ((code >> (6 * (more - i))) & 0x3f));
    buf_add(out, bytes, (size_t)more + 1);
}

static void from_utf16(struct buf *out, const unsigned char *bytes, size_t len)
{
    size_t high = bytes[0] == 0xff;
    uint32_t pending = 0;

    for (size_t i = 2; i + 1 < len; i += 2) {
        uint32_t unit = (uint32_t)bytes[i + high] << 8 | bytes[i + 1 - high];
        if ((unit & 0xfc00) == 0xd800) {
            pending = 0x10000 + ((unit & 0x3ff) << 10);
            continue;
        }
        add_utf8(out, (unit & 0xfc00) == 0xdc00 ? pending + (unit & 0x3ff) : unit);
    }
}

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
    struct buf utf8 = {0};

    if (len >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0)) {
        from_utf16(&utf8, (const unsigned char *)bytes, len);
        out->failed |= utf8.failed;
        bytes = buf_text(&utf8);
        len = utf8.len;
    }
    buf_puts(out, "");
    for (size_t at = 0; at < len;)
        at += add_plain(out, bytes + at, len - at);
    buf_free(&utf8);
}

#define SPELLING_MAX 64

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t row[SPELLING_MAX + 1];
    size_t a_len = strnlen(a, SPELLING_MAX);
    size_t b_len = strnlen(b, SPELLING_MAX);

    for (size_t j = 0; j <= SPELLING_MAX; j++)
        row[j] = j;
    for (size_t i = 1; i <= a_len; i++) {
        size_t diagonal = row[0];
        row[0] = i;
        for (size_t j = 1; j <= b_len; j++) {
            size_t swap = diagonal + (lower(a[i - 1]) != lower(b[j - 1]));
            diagonal = row[j];
            row[j] = smaller(swap, smaller(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_len];
}

void nearest_offer(struct nearest *nearest, const char *candidate)
{
    size_t distance = edit_distance(nearest->wanted, candidate);

    if (!nearest->name[0] || distance < nearest->distance) {
        nearest->distance = distance;
        TEXT_COPY(nearest->name, candidate);
    }
}
