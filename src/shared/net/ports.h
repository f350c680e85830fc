/* Holding ports for a step without listening on them, so that PyTorch still can. */
#ifndef IDR_NET_PORTS_H
#define IDR_NET_PORTS_H

#include "config/settings.h"

#define EPHEMERAL_PORTS_FILE "/proc/sys/net/ipv4/ip_local_port_range"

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

/* Whether a block holds a port that NCCL or PyTorch takes by number. */
bool ports_are_spoken_for(uint32_t first, uint32_t count);

/*
 * Sends the descriptors into a Unix socket, and closes ours. Nobody receives them: they stay open
 * for as long as the socket's other end does. So a task can make slurmstepd hold its ports.
 */
int ports_hand_over(struct ports *ports, int holder, struct error *err);

void ports_keep_across_exec(const struct ports *ports);
void ports_release(struct ports *ports);

/* A non-blocking TCP socket bound to `port` in both address families, or -1 and errno. */
int ports_bind(uint32_t port);

/* The same, listening. */
int ports_listen(uint32_t port);

#endif
