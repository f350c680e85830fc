/* Holding ports for a step without listening on them, so that PyTorch still can. */
#ifndef IDR_NET_PORTS_H
#define IDR_NET_PORTS_H

#include "config/settings.h"

/* Start from {0}. Every descriptor closes on exec. */
struct ports {
    uint32_t first;
    uint32_t count; /* 0: holds nothing */
    int locks[PORT_BLOCK];
    int sockets[PORT_BLOCK];
};

/* Claims port=, or else the first free block of the range, counting from the port `start`. */
int ports_claim(struct ports *ports, const struct settings *settings, uint32_t start,
                struct error *err);

/* The same for a step whose other nodes have guessed `port`, so that no other will do. */
int ports_claim_guess(struct ports *ports, const struct settings *settings, uint32_t port,
                      struct error *err);

void ports_keep_across_exec(const struct ports *ports);
void ports_release(struct ports *ports);

/* A non-blocking TCP socket bound to `port` in both address families, or -1 and errno. */
int ports_bind(uint32_t port);

#endif
