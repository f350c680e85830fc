#include "proto/messages.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "config/settings.h"
#include "util/text.h"

#define HEADER_SIZE 5

/* A message is a table of these, so that writing and reading cannot disagree. */
struct field {
    size_t offset;
    size_t text_size; /* 0 for a number */
};

/* clang-format off */
#define NUMBER(type, member) {offsetof(struct type, member), 0}
#define TEXT(type, member) {offsetof(struct type, member), sizeof(((struct type *)0)->member)}
/* clang-format on */

static const struct field hello_fields[] = {
    NUMBER(hello, version),
    NUMBER(hello, tasks),
    TEXT(hello, token),
    TEXT(hello, host),
};

static const struct field checkin_fields[] = {
    NUMBER(checkin, world_size),
    NUMBER(checkin, first_rank),
    NUMBER(checkin, tasks),
    NUMBER(checkin, list_index),
    NUMBER(checkin, wants_order),
    NUMBER(checkin, port),
    NUMBER(checkin, port_count),
    TEXT(checkin, node),
    TEXT(checkin, addr),
    TEXT(checkin, srun_addr),
    TEXT(checkin, users_addr),
    TEXT(checkin, users_port),
    TEXT(checkin, detail),
    TEXT(checkin, notices[NOTICE_BOUND_GPUS]),
    TEXT(checkin, notices[NOTICE_SHARED_GPUS]),
    TEXT(checkin, notices[NOTICE_LONG_LIST]),
};

static const struct field answer_fields[] = {
    NUMBER(answer, world.node_rank),   NUMBER(answer, world.num_nodes),
    NUMBER(answer, world.master_port), NUMBER(answer, world.port_count),
    TEXT(answer, world.master_addr),   TEXT(answer, srun_addr),
};

void ticket_write(char text[TICKET_SIZE], const struct ticket *ticket)
{
    snprintf(text, TICKET_SIZE, "%u:%s", (unsigned)(uint16_t)ticket->port, ticket->token);
}

bool ticket_read(struct ticket *ticket, const char *text)
{
    char copy[TICKET_SIZE];
    char *token = copy;

    if (strnlen(text, sizeof copy) == sizeof copy)
        return false;
    TEXT_COPY(copy, text);
    if (!text_to_u32(strsep(&token, ":"), PORT_LOWEST, PORT_HIGHEST, &ticket->port) || !token ||
        strlen(token) != TOKEN_LEN || !text_made_of(token, TEXT_DIGITS "abcdef"))
        return false;
    TEXT_COPY(ticket->token, token);
    return true;
}

static uint32_t load_number(const char *bytes)
{
    uint32_t value;

    memcpy(&value, bytes, sizeof value);
    return ntohl(value);
}

long wire_frame(struct frame *frame, const char *bytes, size_t len, size_t limit)
{
    if (len < HEADER_SIZE)
        return 0;
    *frame = (struct frame){bytes[0], bytes + HEADER_SIZE, load_number(bytes + 1)};
    if (frame->len > limit)
        return -1;
    return len - HEADER_SIZE < frame->len ? 0 : (long)(HEADER_SIZE + frame->len);
}

static size_t begin_frame(struct buf *out, enum wire_type type)
{
    const char header[HEADER_SIZE] = {(char)type};

    buf_add(out, header, sizeof header);
    return out->len;
}

static void end_frame(struct buf *out, size_t body)
{
    uint32_t len = htonl((uint32_t)(out->len - body));

    if (!out->failed)
        memcpy(out->data + body - sizeof len, &len, sizeof len);
}

static void put_fields(struct buf *out, const void *message, const struct field *fields,
                       size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *value = (const char *)message + fields[i].offset;
        if (fields[i].text_size) {
            buf_add(out, value, strlen(value) + 1);
        } else {
            uint32_t swapped = load_number(value);
            buf_add(out, &swapped, sizeof swapped);
        }
    }
}

/* Returns how many bytes of the body it read, or 0. */
static size_t get_fields(void *message, const struct frame *frame, const struct field *fields,
                         size_t count)
{
    size_t at = 0;

    for (size_t i = 0; i < count; i++) {
        char *value = (char *)message + fields[i].offset;
        size_t left = frame->len - at;
        size_t size = fields[i].text_size ? strnlen(frame->body + at, left) + 1 : sizeof(uint32_t);
        if (size > left || (fields[i].text_size && size > fields[i].text_size))
            return 0;
        if (fields[i].text_size) {
            memcpy(value, frame->body + at, size);
            error_sanitize(value);
        } else {
            uint32_t number = load_number(frame->body + at);
            memcpy(value, &number, size);
        }
        at += size;
    }
    return at;
}

void wire_put_hello(struct buf *out, const struct hello *hello)
{
    size_t body = begin_frame(out, WIRE_HELLO);

    put_fields(out, hello, hello_fields, COUNT_OF(hello_fields));
    end_frame(out, body);
}

bool wire_get_hello(struct hello *hello, const struct frame *frame)
{
    *hello = (struct hello){0};
    return frame->type == WIRE_HELLO &&
           get_fields(hello, frame, hello_fields, COUNT_OF(hello_fields));
}

void wire_put_checkin(struct buf *out, const struct checkin *checkin)
{
    size_t body = begin_frame(out, WIRE_CHECKIN);

    put_fields(out, checkin, checkin_fields, COUNT_OF(checkin_fields));
    end_frame(out, body);
}

bool wire_get_checkin(struct checkin *checkin, const struct frame *frame)
{
    *checkin = (struct checkin){0};
    return frame->type == WIRE_CHECKIN &&
           get_fields(checkin, frame, checkin_fields, COUNT_OF(checkin_fields));
}

void wire_put_answer(struct buf *out, const struct answer *answer)
{
    size_t body = begin_frame(out, WIRE_ANSWER);

    put_fields(out, answer, answer_fields, COUNT_OF(answer_fields));
    buf_add(out, answer->order, answer->order_len);
    end_frame(out, body);
}

bool wire_get_answer(struct answer *answer, const struct frame *frame)
{
    *answer = (struct answer){0};
    size_t used = get_fields(answer, frame, answer_fields, COUNT_OF(answer_fields));
    answer->order = frame->body + used;
    answer->order_len = frame->len - used;
    return frame->type == WIRE_ANSWER && used;
}

void wire_put_text(struct buf *out, enum wire_type type, const char *text)
{
    size_t body = begin_frame(out, type);

    buf_add(out, text, strlen(text) + 1);
    end_frame(out, body);
}

const char *wire_get_text(const struct frame *frame, enum wire_type type)
{
    return frame->type == (int)type && memchr(frame->body, '\0', frame->len) ? frame->body : NULL;
}
