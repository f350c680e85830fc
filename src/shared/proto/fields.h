/*
 * A message is a table of fields, so that writing and reading cannot disagree. Each field is a tag
 * byte, a 16-bit length and a value. A reader skips the tags that it does not know, and a field
 * that is left out is 0 or "".
 */
#ifndef IDR_PROTO_FIELDS_H
#define IDR_PROTO_FIELDS_H

#include <stddef.h>
#include <stdint.h>

#include "proto/frame.h"

/* Tables end with {0}. A tag is never used for another meaning. */
struct field {
    uint8_t tag;
    size_t offset;
    size_t size; /* of a text or a list's item; 0 for a uint32_t */
    /* A list repeats its tag, and each value holds the tagged fields of one item. */
    const struct field *items;
    size_t capacity;
    size_t count_offset;
};

#define MEMBER(type, member) (((struct type *)0)->member)
/* clang-format off */
#define FIELD_NUMBER(tag, type, member) {tag, offsetof(struct type, member), 0, NULL, 0, 0}
#define FIELD_TEXT(tag, type, member) \
    {tag, offsetof(struct type, member), sizeof MEMBER(type, member), NULL, 0, 0}
#define FIELD_LIST(tag, type, member, count, items) \
    {tag, offsetof(struct type, member), sizeof *MEMBER(type, member), items, \
     sizeof MEMBER(type, member) / sizeof *MEMBER(type, member), offsetof(struct type, count)}
/* clang-format on */

void fields_put(struct buf *out, const void *message, const struct field *fields);

/* Takes what it reads off `rest`, and makes texts fit for a terminal. Zero `message` first. */
bool fields_get(void *message, struct frame *rest, const struct field *fields);

/* A whole frame of tagged fields. */
struct message_kind {
    enum frame_type type;
    size_t size;
    const struct field *fields;
};

void message_put(struct buf *out, const struct message_kind *kind, const void *message);

/* False for a malformed frame, and for one of another type, which leaves `message` alone. */
bool message_get(void *message, const struct message_kind *kind, const struct frame *frame);

#endif
