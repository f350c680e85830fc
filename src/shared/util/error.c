#include "util/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "util/text.h"

void error_format(struct error *err, const char *format, ...)
{
    struct error fresh = {{0}};
    va_list args;

    va_start(args, format);
    vsnprintf(fresh.text, sizeof fresh.text, format, args);
    va_end(args);
    text_sanitize(fresh.text);
    *err = fresh;
}
