#include "util/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_sanitize(char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == '\x7f')
            *text = '?';
}

void error_format(struct error *err, const char *format, ...)
{
    struct error fresh = {{0}};
    va_list args;

    va_start(args, format);
    vsnprintf(fresh.text, sizeof fresh.text, format, args);
    va_end(args);
    error_sanitize(fresh.text);
    *err = fresh;
}
