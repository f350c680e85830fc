#include "util/json.h"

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
