#include "proto/fields.h"

#include <arpa/inet.h>
#include <string.h>

#include "util/text.h"

#define TAG_HEADER_SIZE 3U

static uint32_t number_at(const void *base, size_t offset)
{
    uint32_t value;

    memcpy(&value, (const char *)base + offset, sizeof value);
    return value;
}

static void skip(struct frame *rest, size_t len)
{
    rest->body += len;
    rest->len -= len;
}

static void put_value(struct buf *out, const void *message, const struct field *field)
{
    const char *value = (const char *)message + field->offset;

    if (field->size)
        buf_puts(out, value);
    else
        buf_add(out, &(uint32_t){htonl(number_at(value, 0))}, sizeof(uint32_t));
}

static bool get_value(void *message, const struct field *field, const char *bytes, size_t len)
{
    char *value = (char *)message + field->offset;

    if (field->size ? len >= field->size : len != sizeof(uint32_t))
        return false;
    if (field->size) {
        memcpy(value, bytes, len);
        value[len] = '\0';
        text_sanitize(value);
    } else {
        memcpy(value, &(uint32_t){ntohl(number_at(bytes, 0))}, len);
    }
    return true;
}

static size_t begin_tag(struct buf *out, uint8_t tag)
{
    buf_add(out, (uint8_t[TAG_HEADER_SIZE]){tag}, TAG_HEADER_SIZE);
    return out->len;
}

static void end_tag(struct buf *out, size_t begun)
{
    uint16_t len = htons((uint16_t)(out->len - begun));

    if (!out->failed)
        memcpy(out->data + begun - sizeof len, &len, sizeof len);
}

/* How often the field's tag is sent. A 0 and an empty text are left out. */
static uint32_t count_values(const void *message, const struct field *field)
{
    if (field->items)
        return number_at(message, field->count_offset);
    if (field->size)
        return ((const char *)message)[field->offset] != '\0';
    return number_at(message, field->offset) != 0;
}

/* The tables, not the input, set how deep these go. */
/* NOLINTBEGIN(misc-no-recursion) */

void fields_put(struct buf *out, const void *message, const struct field *fields)
{
    for (; fields->tag; fields++) {
        const char *value = (const char *)message + fields->offset;
        uint32_t count = count_values(message, fields);
        for (uint32_t i = 0; i < count; i++) {
            size_t begun = begin_tag(out, fields->tag);
            if (fields->items)
                fields_put(out, value + i * fields->size, fields->items);
            else
                put_value(out, message, fields);
            end_tag(out, begun);
        }
    }
}

/* Items past the capacity are dropped, so that a later release may send more. */
static bool get_item(void *message, const struct field *field, struct frame *value)
{
    uint32_t count = number_at(message, field->count_offset);

    if (count == field->capacity)
        return true;
    memcpy((char *)message + field->count_offset, &(uint32_t){count + 1}, sizeof count);
    return fields_get((char *)message + field->offset + count * field->size, value, field->items);
}

bool fields_get(void *message, struct frame *rest, const struct field *fields)
{
    while (rest->len >= TAG_HEADER_SIZE) {
        const uint8_t *header = (const uint8_t *)rest->body;
        struct frame value = {.body = rest->body + TAG_HEADER_SIZE,
                              .len = (size_t)header[1] << 8 | header[2]};
        const struct field *field = fields;
        if (value.len > rest->len - TAG_HEADER_SIZE)
            return false;
        skip(rest, TAG_HEADER_SIZE + value.len);
        while (field->tag && field->tag != header[0])
            field++;
        if (!field->tag)
            continue;
        if (field->items && !get_item(message, field, &value))
            return false;
        if (!field->items && !get_value(message, field, value.body, value.len))
            return false;
    }
    return rest->len == 0;
}

/* NOLINTEND(misc-no-recursion) */

void message_put(struct buf *out, const struct message_kind *kind, const void *message)
{
    size_t begun = frame_begin(out, kind->type);

    fields_put(out, message, kind->fields);
    frame_end(out, begun);
}

bool message_get(void *message, const struct message_kind *kind, const struct frame *frame)
{
    struct frame rest = *frame;

    if (frame->type != (int)kind->type)
        return false;
    memset(message, 0, kind->size);
    return fields_get(message, &rest, kind->fields);
}
