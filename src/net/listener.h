/* srun's one listening socket, and the ticket that leads nodes to it. */
#ifndef IDR_NET_LISTENER_H
#define IDR_NET_LISTENER_H

#include "net/wire.h"

/* `range` is the lowest and the highest port allowed, or NULL for any. Returns the socket or -1. */
int listener_open(struct ticket *ticket, const uint16_t *range, struct error *err);

#endif
