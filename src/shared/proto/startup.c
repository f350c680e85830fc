#include "proto/startup.h"

#include <arpa/inet.h>
#include <string.h>

#include "util/text.h"

/* A HELLO starts with this number, the task count, the token and the host. Its fields follow. */
#define HELLO_MARK 1U

static const struct field hello_fields[] = {
    FIELD_NUMBER(2, hello, protocol),
    FIELD_TEXT(3, hello, release),
    {0},
};

static const struct field notice_fields[] = {
    FIELD_NUMBER(1, notice, kind),
    FIELD_NUMBER(2, notice, a),
    FIELD_NUMBER(3, notice, b),
    FIELD_TEXT(4, notice, text),
    {0},
};

static const struct field network_fields[] = {
    FIELD_TEXT(1, interface, name),
    FIELD_TEXT(2, interface, addr),
    FIELD_NUMBER(3, interface, prefix),
    {0},
};

static const struct field checkin_fields[] = {
    FIELD_NUMBER(1, checkin, world_size),
    FIELD_NUMBER(2, checkin, first_rank),
    FIELD_NUMBER(3, checkin, tasks),
    FIELD_NUMBER(4, checkin, list_index),
    FIELD_NUMBER(5, checkin, wants_order),
    FIELD_NUMBER(6, checkin, port),
    FIELD_NUMBER(7, checkin, port_count),
    FIELD_NUMBER(8, checkin, gpus),
    FIELD_TEXT(9, checkin, node),
    FIELD_TEXT(10, checkin, addr),
    FIELD_TEXT(11, checkin, srun_addr),
    FIELD_TEXT(12, checkin, users_addr),
    FIELD_TEXT(13, checkin, users_port),
    FIELD_TEXT(14, checkin, detail),
    FIELD_LIST(15, checkin, notices, notice_count, notice_fields),
    FIELD_NUMBER(16, checkin, offer.probe_port),
    FIELD_NUMBER(17, checkin, offer.pins),
    FIELD_TEXT(18, checkin, offer.probe_key),
    FIELD_TEXT(19, checkin, offer.node_addr),
    FIELD_TEXT(20, checkin, offer.master_addr),
    FIELD_LIST(21, checkin, offer.networks, offer.network_count, network_fields),
    FIELD_TEXT(22, checkin, offer.nccl.name),
    FIELD_TEXT(23, checkin, offer.nccl.addr),
    {0},
};

static const struct field answer_fields[] = {
    FIELD_NUMBER(1, answer, world.node_rank),   FIELD_NUMBER(2, answer, world.num_nodes),
    FIELD_NUMBER(3, answer, world.master_port), FIELD_NUMBER(4, answer, world.port_count),
    FIELD_TEXT(5, answer, world.master_addr),   FIELD_TEXT(6, answer, srun_addr),
    FIELD_TEXT(7, answer, node_addr),           FIELD_NUMBER(8, answer, watch),
    FIELD_NUMBER(9, answer, activity_ms),       {0},
};

const struct message_kind checkin_message = {FRAME_CHECKIN, sizeof(struct checkin), checkin_fields};
const struct message_kind answer_message = {FRAME_ANSWER, sizeof(struct answer), answer_fields};

void hello_put(struct buf *out, const struct hello *hello)
{
    const uint32_t numbers[] = {htonl(HELLO_MARK), htonl(hello->tasks)};
    size_t begun = frame_begin(out, FRAME_HELLO);

    buf_add(out, numbers, sizeof numbers);
    buf_add(out, hello->token, strlen(hello->token) + 1);
    buf_add(out, hello->host, strlen(hello->host) + 1);
    fields_put(out, hello, hello_fields);
    frame_end(out, begun);
}

static bool take_text(char *text, size_t size, struct frame *rest)
{
    size_t len = strnlen(rest->body, rest->len);

    if (len == rest->len || len >= size)
        return false;
    text_copy(text, size, rest->body);
    text_sanitize(text);
    rest->body += len + 1;
    rest->len -= len + 1;
    return true;
}

bool hello_get(struct hello *hello, const struct frame *frame)
{
    uint32_t numbers[2];

    if (frame->type != FRAME_HELLO || frame->len < sizeof numbers)
        return false;
    memcpy(numbers, frame->body, sizeof numbers);
    *hello = (struct hello){.tasks = ntohl(numbers[1]), .release = RELEASE_UNNAMED};
    struct frame rest = {.body = frame->body + sizeof numbers, .len = frame->len - sizeof numbers};
    return take_text(hello->token, sizeof hello->token, &rest) &&
           take_text(hello->host, sizeof hello->host, &rest) &&
           fields_get(hello, &rest, hello_fields);
}
