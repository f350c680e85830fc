/* srun's one listening socket, and the ticket that leads nodes to it. */
#ifndef IDR_SRUN_LISTENER_H
#define IDR_SRUN_LISTENER_H

#include "proto/ticket.h"

/* `range` is the lowest and the highest port allowed, or NULL for any. Returns the socket or -1. */
int listener_open(struct ticket *ticket, const uint16_t *range, struct error *err);

#endif
