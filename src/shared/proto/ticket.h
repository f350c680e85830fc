/* Where srun listens, and the secret that it expects: "PORT:TOKEN". */
#ifndef IDR_PROTO_TICKET_H
#define IDR_PROTO_TICKET_H

#include "net/io.h"

/* The name starts with SLURM so that it travels under --export=NONE. Tasks never see it. */
#define TICKET_VARIABLE "SLURM_IDR_TORCH_TICKET"
#define TICKET_SIZE (TOKEN_LEN + 8)

struct ticket {
    uint32_t port;
    char token[TOKEN_LEN + 1];
};

void ticket_write(char text[TICKET_SIZE], const struct ticket *ticket);
bool ticket_read(struct ticket *ticket, const char *text);

#endif
