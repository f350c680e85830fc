#include "base/json.h"

#include <stdlib.h>
#include <string.h>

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

static void write_date(struct buf *out, time_t date)
{
    struct tm local = {0};

    localtime_r(&date, &local);
    long minutes = labs(local.tm_gmtoff) / 60;
    text_add_date(out, "%Y-%m-%dT%H:%M:%S", date);
    buf_printf(out, "%c%02ld:%02ld", local.tm_gmtoff < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

void json_add_date(struct buf *out, const char *name, time_t date)
{
    struct buf text = {0};

    if (date)
        write_date(&text, date);
    json_add_member(out, name, text.data);
    buf_free(&text);
}

const char *json_get_text(const cJSON *object, const char *name)
{
    return text_or_empty(cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, name)));
}

uint32_t json_get_number(const cJSON *object, const char *name, uint32_t fallback)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, name);

    if (cJSON_IsNumber(item) && item->valuedouble >= 0 && item->valuedouble <= UINT32_MAX)
        return (uint32_t)item->valuedouble;
    return fallback;
}

int64_t json_get_date(const cJSON *object, const char *name)
{
    struct tm date = {0};

    if (!strptime(json_get_text(object, name), "%Y-%m-%dT%H:%M:%S%z", &date))
        return 0;
    long offset = date.tm_gmtoff;
    return timegm(&date) - offset;
}

int json_get_choice(const cJSON *object, const char *name, const char *const *names, int count,
                    int fallback)
{
    const char *value = json_get_text(object, name);

    for (int i = 0; i < count; i++)
        if (names[i] && strcmp(names[i], value) == 0)
            return i;
    return fallback;
}

static void set_member(cJSON *object, const char *name, cJSON *value)
{
    if (cJSON_GetObjectItemCaseSensitive(object, name))
        cJSON_ReplaceItemInObjectCaseSensitive(object, name, value);
    else if (!cJSON_AddItemToObject(object, name, value))
        cJSON_Delete(value);
}

void json_set_text(cJSON *object, const char *name, const char *text)
{
    set_member(object, name, text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

void json_set_number(cJSON *object, const char *name, uint32_t number)
{
    set_member(object, name, cJSON_CreateNumber(number));
}

void json_set_date(cJSON *object, const char *name, time_t date)
{
    struct buf text = {0};

    write_date(&text, date);
    json_set_text(object, name, text.data);
    buf_free(&text);
}
