#include "base/json.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

cJSON *json_get(const cJSON *object, const char *name)
{
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

const char *json_get_text(const cJSON *object, const char *name)
{
    return text_or_empty(cJSON_GetStringValue(json_get(object, name)));
}

uint32_t json_get_number(const cJSON *object, const char *name, uint32_t fallback)
{
    const cJSON *item = json_get(object, name);

    if (cJSON_IsNumber(item) && item->valuedouble >= 0 && item->valuedouble <= UINT32_MAX)
        return (uint32_t)item->valuedouble;
    return fallback;
}

int64_t json_get_large_number(const cJSON *object, const char *name)
{
    const cJSON *member = json_get(object, name);
    bool is_exact =
        cJSON_IsNumber(member) && member->valuedouble >= 0 && member->valuedouble < 1e15;

    return is_exact ? (int64_t)member->valuedouble : 0;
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

void json_set(cJSON *parent, const char *name, cJSON *value)
{
    bool is_set;

    if (!name)
        is_set = cJSON_AddItemToArray(parent, value);
    else if (json_get(parent, name))
        is_set = cJSON_ReplaceItemInObjectCaseSensitive(parent, name, value);
    else
        is_set = cJSON_AddItemToObject(parent, name, value);
    if (!is_set)
        cJSON_Delete(value);
}

void json_set_text(cJSON *parent, const char *name, const char *text)
{
    json_set(parent, name, text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

void json_set_number(cJSON *parent, const char *name, int64_t number)
{
    json_set(parent, name, cJSON_CreateNumber((double)number));
}

void json_set_figure(cJSON *parent, const char *name, bool is_known, int64_t number)
{
    json_set(parent, name, is_known ? cJSON_CreateNumber((double)number) : cJSON_CreateNull());
}

void json_set_decimal(cJSON *parent, const char *name, double number, int digits)
{
    char text[32];

    snprintf(text, sizeof text, "%.*f", digits, number);
    json_set(parent, name, cJSON_CreateRaw(text));
}

void json_set_flag(cJSON *parent, const char *name, bool flag)
{
    json_set(parent, name, cJSON_CreateBool(flag));
}

/* In local time and ISO 8601, whose offset has a colon that strftime() does not write. */
void json_set_date(cJSON *parent, const char *name, int64_t date)
{
    struct buf text = {0};
    struct tm local = {0};

    if (date) {
        localtime_r(&(time_t){date}, &local);
        long minutes = labs(local.tm_gmtoff) / 60;
        text_add_date(&text, "%Y-%m-%dT%H:%M:%S", date);
        buf_printf(&text, "%c%02ld:%02ld", local.tm_gmtoff < 0 ? '-' : '+', minutes / 60,
                   minutes % 60);
    }
    json_set_text(parent, name, text.data);
    buf_free(&text);
}

void json_set_nodes(cJSON *parent, const char *name, const struct node_set *nodes)
{
    struct buf list = {0};

    node_set_write(&list, nodes, 0);
    json_set_text(parent, name, buf_text(&list));
    buf_free(&list);
}

static cJSON *set_container(cJSON *parent, const char *name, cJSON *container)
{
    json_set(parent, name, container);
    return parent ? container : NULL;
}

cJSON *json_set_object(cJSON *parent, const char *name)
{
    return set_container(parent, name, cJSON_CreateObject());
}

cJSON *json_set_array(cJSON *parent, const char *name)
{
    return set_container(parent, name, cJSON_CreateArray());
}

void json_write(struct buf *out, const cJSON *item)
{
    char *printed = cJSON_PrintUnformatted(item);
    const char *plain = text_or_empty(printed);
    const char *at = plain;

    out->failed |= !printed;
    for (size_t length; *at; at += length ? length : 1) {
        length = text_char_length(at);
        if (length && !text_is_control(at))
            continue;
        buf_add(out, plain, (size_t)(at - plain));
        buf_printf(out, "\\u%04x", length ? (unsigned char)at[length - 1] : 0xfffdU);
        plain = at + (length ? length : 1);
    }
    buf_printf(out, "%s\n", plain);
    free(printed);
}

static void print_after(const char *before, cJSON *item, bool ends_line)
{
    struct buf line = {0};

    buf_puts(&line, before);
    json_write(&line, item);
    buf_truncate(&line, line.len - (line.len && !ends_line));
    fputs(buf_text(&line), stdout);
    buf_free(&line);
    cJSON_Delete(item);
}

void json_print(cJSON *item)
{
    print_after("", item, true);
}

void json_print_element(cJSON *item, size_t index)
{
    print_after(index ? ",\n  " : "[\n  ", item, false);
}

void json_end_array(size_t count)
{
    puts(count ? "\n]" : "[]");
}
