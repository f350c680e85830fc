#include "util/text.h"

#include <stdlib.h>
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

uint64_t text_number_after(const char *text, const char *key)
{
    const char *found = strstr(text, key);

    if (found)
        return strtoull(found + strlen(key), NULL, 10);
    return 0;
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

char text_lower_one(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

void text_lower(char *text)
{
    for (; *text; text++)
        *text = text_lower_one(*text);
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

const char *text_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    if (slash)
        return slash + 1;
    return path;
}

bool text_has_any(const char *text, const char *const *parts)
{
    for (; *parts; parts++)
        if (strstr(text, *parts))
            return true;
    return false;
}

bool text_is_library_path(const char *text)
{
    static const char *const folders[] = {"-packages/", "/lib/python", "/lib64/python",
                                          "(<",         "\"<",         NULL};

    return text_has_any(text, folders);
}

bool text_is_one_of(const char *word, const char *words)
{
    size_t len = strlen(word);

    for (const char *at = words; len && (at = strstr(at, word)); at++)
        if ((at == words || at[-1] == ' ') && (!at[len] || at[len] == ' '))
            return true;
    return false;
}

size_t text_char_length(const char *text)
{
    static const unsigned lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    size_t length = (*bytes >= 0xc0) * 2U + (*bytes >= 0xe0) + (*bytes >= 0xf0);
    unsigned code = *bytes & (0xffU >> length);

    if (!length)
        return *bytes < 0x80;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    if (code < lowest[length] || code > 0x10ffff || code >> 11 == 0x1b)
        return 0;
    return length;
}

bool text_is_control(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;

    return *bytes < ' ' || *bytes == 0x7f || (*bytes == 0xc2 && (bytes[1] & 0xe0) == 0x80);
}

void text_sanitize(char *text)
{
    char *to = text;

    while (*text) {
        size_t length = text_char_length(text);
        if (length && !text_is_control(text)) {
            memmove(to, text, length);
            to += length;
        } else {
            *to++ = '?';
        }
        text += length ? length : 1;
    }
    *to = '\0';
}

void text_add_date(struct buf *out, const char *format, time_t date)
{
    struct tm local = {0};
    char text[128];

    localtime_r(&date, &local);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    buf_add(out, text, strftime(text, sizeof text, format, &local));
#pragma GCC diagnostic pop
}

void text_add_duration(struct buf *out, int64_t seconds)
{
    long long minutes = seconds / 60;
    long long hours = minutes / 60;

    if (hours >= 24)
        buf_printf(out, "%lld d %lld h", hours / 24, hours % 24);
    else if (hours > 0)
        buf_printf(out, "%lld h %lld min", hours, minutes % 60);
    else if (minutes > 0)
        buf_printf(out, "%lld min %lld s", minutes, (long long)seconds % 60);
    else
        buf_printf(out, "%lld s", seconds > 0 ? (long long)seconds : 0);
}
