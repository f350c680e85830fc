/*
 * The messages between a node and srun. A frame is a type byte, a 32-bit length and a body.
 * Numbers are big-endian and strings end in a NUL.
 *
 *   node: HELLO, then CHECKIN or FAILURE, and LIST if asked
 *   srun: perhaps ASK_LIST, then ANSWER or REFUSAL
 */
#ifndef IDR_PROTO_MESSAGES_H
#define IDR_PROTO_MESSAGES_H

#include "step/checkin.h"

/* The name starts with SLURM so that it travels under --export=NONE. Tasks never see it. */
#define TICKET_VARIABLE "SLURM_IDR_TORCH_TICKET"
#define TOKEN_LEN 32
#define TICKET_SIZE (TOKEN_LEN + 8)

#define WIRE_VERSION 1U
#define WIRE_HELLO_MAX ((size_t)512)
#define WIRE_BODY_MAX (512 * KIB)

enum wire_type {
    WIRE_HELLO = 'H',
    WIRE_CHECKIN = 'C',
    WIRE_FAILURE = 'F',
    WIRE_LIST = 'L',
    WIRE_ASK_LIST = '?',
    WIRE_ANSWER = 'A',
    WIRE_REFUSAL = 'R',
};

/* Where srun listens, and the secret that it expects: "PORT:TOKEN". */
struct ticket {
    uint32_t port;
    char token[TOKEN_LEN + 1];
};

void ticket_write(char text[TICKET_SIZE], const struct ticket *ticket);
bool ticket_read(struct ticket *ticket, const char *text);

/* Every version of the protocol starts with this message, so that a mismatch can be named. */
struct hello {
    uint32_t version;
    uint32_t tasks;
    char token[TOKEN_LEN + 1];
    char host[HOST_SIZE];
};

struct answer {
    struct world world;
    char srun_addr[IP_SIZE]; /* as other nodes see it */
    const char *order;       /* borrowed; see order.h */
    size_t order_len;
};

struct frame {
    int type;
    const char *body;
    size_t len;
};

/* Finds the first frame. Returns its whole size, 0 if more must come, or -1 past `limit`. */
long wire_frame(struct frame *frame, const char *bytes, size_t len, size_t limit);

void wire_put_hello(struct buf *out, const struct hello *hello);
void wire_put_checkin(struct buf *out, const struct checkin *checkin);
void wire_put_answer(struct buf *out, const struct answer *answer);
void wire_put_text(struct buf *out, enum wire_type type, const char *text);

/* Each is false, or NULL, for a frame of another type or a malformed one. */
bool wire_get_hello(struct hello *hello, const struct frame *frame);
bool wire_get_checkin(struct checkin *checkin, const struct frame *frame);
bool wire_get_answer(struct answer *answer, const struct frame *frame);
const char *wire_get_text(const struct frame *frame, enum wire_type type);

#endif
