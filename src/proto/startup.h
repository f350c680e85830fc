/* The messages of the start-up. frame.h gives their order. */
#ifndef IDR_PROTO_STARTUP_H
#define IDR_PROTO_STARTUP_H

#include "plan/facts.h"
#include "proto/capability.h"
#include "proto/fields.h"
#include "roster/checkin.h"

#define PROTOCOL_VERSION 1U

/* Every release starts with this, so that a mismatch can be named. */
struct hello {
    uint32_t version;
    uint32_t tasks;
    char token[TOKEN_LEN + 1];
    char host[HOST_SIZE];
    uint32_t capabilities; /* 0 from 1.0.0 */
};

struct answer {
    struct world world;
    char srun_addr[IP_SIZE]; /* as other nodes see it */
    const char *order;       /* borrowed; see order.h */
    size_t order_len;
};

/* What srun decided for the whole step. The ANSWER itself cannot grow. */
struct decision {
    char node_addr[IP_SIZE]; /* on the network that the check chose; "" if nothing changes */
    uint32_t watch;          /* 1 or 0 */
    uint32_t activity_ms;    /* how often srun wants to hear of output; 0 for never */
};

extern const struct message_kind decision_message;

void hello_put(struct buf *out, const struct hello *hello);
void checkin_put(struct buf *out, const struct checkin *checkin);
void answer_put(struct buf *out, const struct answer *answer);

/* Each is false for a frame of another type, or a malformed one. */
bool hello_get(struct hello *hello, const struct frame *frame);
bool checkin_get(struct checkin *checkin, const struct frame *frame);
bool answer_get(struct answer *answer, const struct frame *frame);

#endif
