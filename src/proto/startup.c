/* Protocol 1 ignores what follows the fixed fields of a HELLO or a CHECKIN, so tags go there. */
#include "proto/startup.h"

#define FIXED 1 /* a fixed field needs no tag but a non-zero one */

static const struct field hello_fixed[] = {
    FIELD_NUMBER(FIXED, hello, version),
    FIELD_NUMBER(FIXED, hello, tasks),
    FIELD_TEXT(FIXED, hello, token),
    FIELD_TEXT(FIXED, hello, host),
    {0},
};

static const struct field hello_tagged[] = {FIELD_NUMBER(1, hello, capabilities), {0}};

static const struct field checkin_fixed[] = {
    FIELD_NUMBER(FIXED, checkin, world_size),
    FIELD_NUMBER(FIXED, checkin, first_rank),
    FIELD_NUMBER(FIXED, checkin, tasks),
    FIELD_NUMBER(FIXED, checkin, list_index),
    FIELD_NUMBER(FIXED, checkin, wants_order),
    FIELD_NUMBER(FIXED, checkin, port),
    FIELD_NUMBER(FIXED, checkin, port_count),
    FIELD_TEXT(FIXED, checkin, node),
    FIELD_TEXT(FIXED, checkin, addr),
    FIELD_TEXT(FIXED, checkin, srun_addr),
    FIELD_TEXT(FIXED, checkin, users_addr),
    FIELD_TEXT(FIXED, checkin, users_port),
    FIELD_TEXT(FIXED, checkin, detail),
    FIELD_TEXT(FIXED, checkin, sentences[NOTICE_BOUND_GPUS]),
    FIELD_TEXT(FIXED, checkin, sentences[NOTICE_SHARED_GPUS]),
    FIELD_TEXT(FIXED, checkin, sentences[NOTICE_LONG_LIST]),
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

static const struct field checkin_tagged[] = {
    FIELD_LIST(1, checkin, notices, notice_count, notice_fields),
    FIELD_NUMBER(2, checkin, offer.probe_port),
    FIELD_NUMBER(3, checkin, offer.pins),
    FIELD_TEXT(4, checkin, offer.probe_key),
    FIELD_TEXT(5, checkin, offer.node_addr),
    FIELD_TEXT(6, checkin, offer.master_addr),
    FIELD_LIST(7, checkin, offer.networks, offer.network_count, network_fields),
    FIELD_TEXT(8, checkin, offer.nccl.name),
    FIELD_TEXT(9, checkin, offer.nccl.addr),
    {0},
};

static const struct field answer_fixed[] = {
    FIELD_NUMBER(FIXED, answer, world.node_rank),
    FIELD_NUMBER(FIXED, answer, world.num_nodes),
    FIELD_NUMBER(FIXED, answer, world.master_port),
    FIELD_NUMBER(FIXED, answer, world.port_count),
    FIELD_TEXT(FIXED, answer, world.master_addr),
    FIELD_TEXT(FIXED, answer, srun_addr),
    {0},
};

static const struct field decision_fields[] = {
    FIELD_TEXT(1, decision, node_addr),
    FIELD_NUMBER(2, decision, watch),
    FIELD_NUMBER(3, decision, activity_ms),
    {0},
};

const struct message_kind decision_message = {FRAME_DECISION, sizeof(struct decision),
                                              decision_fields};

static void put(struct buf *out, enum frame_type type, const void *message,
                const struct field *fixed, const struct field *tagged)
{
    size_t begun = frame_begin(out, type);

    fields_put_fixed(out, message, fixed);
    fields_put_tagged(out, message, tagged);
    frame_end(out, begun);
}

void hello_put(struct buf *out, const struct hello *hello)
{
    put(out, FRAME_HELLO, hello, hello_fixed, hello_tagged);
}

bool hello_get(struct hello *hello, const struct frame *frame)
{
    struct frame rest = *frame;

    *hello = (struct hello){0};
    return frame->type == FRAME_HELLO && fields_get_fixed(hello, &rest, hello_fixed) &&
           (hello->version != PROTOCOL_VERSION || fields_get_tagged(hello, &rest, hello_tagged));
}

void checkin_put(struct buf *out, const struct checkin *checkin)
{
    put(out, FRAME_CHECKIN, checkin, checkin_fixed, checkin_tagged);
}

bool checkin_get(struct checkin *checkin, const struct frame *frame)
{
    struct frame rest = *frame;

    *checkin = (struct checkin){0};
    return frame->type == FRAME_CHECKIN && fields_get_fixed(checkin, &rest, checkin_fixed) &&
           fields_get_tagged(checkin, &rest, checkin_tagged);
}

void answer_put(struct buf *out, const struct answer *answer)
{
    size_t begun = frame_begin(out, FRAME_ANSWER);

    fields_put_fixed(out, answer, answer_fixed);
    buf_add(out, answer->order, answer->order_len);
    frame_end(out, begun);
}

bool answer_get(struct answer *answer, const struct frame *frame)
{
    struct frame rest = *frame;

    *answer = (struct answer){0};
    bool good = frame->type == FRAME_ANSWER && fields_get_fixed(answer, &rest, answer_fixed);
    answer->order = rest.body;
    answer->order_len = rest.len;
    return good;
}
