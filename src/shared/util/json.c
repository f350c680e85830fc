#include "util/json.h"

#include <stdlib.h>

#include "util/text.h"

void json_add_text(struct buf *out, const char *text)
{
    if (!text) {
        buf_puts(out, "null");
        return;
    }
    buf_puts(out, "\"");
    while (*text) {
        size_t length = text_char_length(text);
        if (!length)
            buf_puts(out, "\\ufffd");
        else if (text_is_control(text))
            buf_printf(out, "\\u%04x", (unsigned char)text[length - 1]);
        else if (*text == '"' || *text == '\\')
            buf_printf(out, "\\%c", *text);
        else
            buf_add(out, text, length);
        text += length ? length : 1;
    }
    buf_puts(out, "\"");
}

void json_add_member(struct buf *out, const char *name, const char *text)
{
    buf_printf(out, ", \"%s\": ", name);
    json_add_text(out, text);
}

void json_add_date(struct buf *out, const char *name, time_t date)
{
    struct tm local = {0};

    if (!date) {
        json_add_member(out, name, NULL);
        return;
    }
    localtime_r(&date, &local);
    long minutes = labs(local.tm_gmtoff) / 60;
    buf_printf(out, ", \"%s\": \"", name);
    text_add_date(out, "%Y-%m-%dT%H:%M:%S", date);
    buf_printf(out, "%c%02ld:%02ld\"", local.tm_gmtoff < 0 ? '-' : '+', minutes / 60, minutes % 60);
}
