#include "cli/quote.h"

#include <stdio.h>

#include "util/text.h"

void quote_for_terminal(const char *text, int width)
{
    for (; *text; width--) {
        size_t length = text_char_length(text);
        if (length && !text_is_control(text))
            fwrite(text, 1, length, stdout);
        else
            putchar('?');
        text += length ? length : 1;
    }
    for (; width > 0; width--)
        putchar(' ');
}

void quote_for_shell(const char *text)
{
    putchar('\'');
    while (*text) {
        size_t length = text_char_length(text);
        /* A command substitution would drop a line end. */
        bool plain = length && (!text_is_control(text) || *text == '\n');
        for (size_t left = length ? length : 1; left; left--, text++) {
            if (!plain)
                printf("'\"$(printf '\\%03o')\"'", (unsigned char)*text);
            else if (*text == '\'')
                fputs("'\\''", stdout);
            else
                putchar(*text);
        }
    }
    putchar('\'');
}
