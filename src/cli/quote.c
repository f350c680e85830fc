#include "cli/quote.h"

#include <stdio.h>

void quote_for_terminal(const char *text, int width)
{
    for (; *text; text++, width--)
        putchar((unsigned char)*text < ' ' || *text == '\x7f' ? '?' : *text);
    for (; width > 0; width--)
        putchar(' ');
}

void quote_for_shell(const char *text)
{
    putchar('\'');
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\'", stdout);
        putchar(*text);
    }
    putchar('\'');
}

/* The length of the character at `bytes`, or 0 if it is malformed, overlong or a surrogate. */
static int utf8_length(const unsigned char *bytes)
{
    static const unsigned lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    int length = (*bytes >= 0xc0) * 2 + (*bytes >= 0xe0) + (*bytes >= 0xf0);
    unsigned code = *bytes & (0xffU >> length);

    if (!length)
        return *bytes < 0x80;
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    return code < lowest[length] || code > 0x10ffff || code >> 11 == 0x1b ? 0 : length;
}

void quote_for_json(const char *text)
{
    if (!text) {
        fputs("null", stdout);
        return;
    }
    putchar('"');
    while (*text) {
        int length = utf8_length((const unsigned char *)text);
        if (!length || (unsigned char)*text < ' ')
            printf("\\u%04x", length ? (unsigned)*text : 0xfffdU);
        else
            printf("%s%.*s", *text == '"' || *text == '\\' ? "\\" : "", length, text);
        text += length ? length : 1;
    }
    putchar('"');
}
