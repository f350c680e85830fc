#include "proto/frame.h"

#include <arpa/inet.h>
#include <string.h>

long frame_find(struct frame *frame, const char *bytes, size_t len, size_t limit)
{
    uint32_t body;

    if (len < FRAME_HEADER_SIZE)
        return 0;
    memcpy(&body, bytes + 1, sizeof body);
    *frame = (struct frame){bytes[0], bytes + FRAME_HEADER_SIZE, ntohl(body)};
    if (frame->len > limit)
        return -1;
    if (len - FRAME_HEADER_SIZE < frame->len)
        return 0;
    return (long)(FRAME_HEADER_SIZE + frame->len);
}

size_t frame_begin(struct buf *out, enum frame_type type)
{
    const char header[FRAME_HEADER_SIZE] = {(char)type};

    buf_add(out, header, sizeof header);
    return out->len;
}

void frame_end(struct buf *out, size_t begun)
{
    uint32_t len = htonl((uint32_t)(out->len - begun));

    if (!out->failed)
        memcpy(out->data + begun - sizeof len, &len, sizeof len);
}

void frame_put_text(struct buf *out, enum frame_type type, const char *text)
{
    size_t begun = frame_begin(out, type);

    buf_add(out, text, strlen(text) + 1);
    frame_end(out, begun);
}

const char *frame_get_text(const struct frame *frame, enum frame_type type)
{
    if (frame->type == (int)type && memchr(frame->body, '\0', frame->len))
        return frame->body;
    return NULL;
}
