/* The messages of the start-up. frame.h gives their order. */
#ifndef IDR_PROTO_STARTUP_H
#define IDR_PROTO_STARTUP_H

#include "plan/facts.h"
#include "proto/fields.h"
#include "roster/checkin.h"
#include "util/release.h"

struct hello {
    uint32_t tasks;
    char token[TOKEN_LEN + 1];
    char host[HOST_SIZE];
    uint32_t protocol;
    char release[RELEASE_SIZE];
};

/* What srun has decided for one node. */
struct answer {
    struct world world;
    char srun_addr[IP_SIZE]; /* as other nodes see it */
    char node_addr[IP_SIZE]; /* on the network that the check chose; "" if nothing changes */
    uint32_t watch;          /* 1 or 0 */
    uint32_t activity_ms;    /* how often srun wants to hear of output; 0 for never */
};

extern const struct message_kind checkin_message;
extern const struct message_kind answer_message;

void hello_put(struct buf *out, const struct hello *hello);

/* False for a frame of another type, or a malformed one. */
bool hello_get(struct hello *hello, const struct frame *frame);

#endif
