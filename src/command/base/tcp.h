/*
 * What some processes have moved over TCP. send() and recv() do not count in /proc/PID/io, so we
 * ask the kernel about each of their sockets, as ss does. That needs no privilege.
 */
#ifndef IDR_BASE_TCP_H
#define IDR_BASE_TCP_H

#include <stdint.h>
#include <sys/types.h>

struct tcp_traffic {
    uint64_t sent; /* in bytes, over the connections that are open now */
    uint64_t received;
    uint64_t identity; /* changes when one of those opens or closes */
};

/* The inodes of some sockets. Start from {0}. */
struct sockets {
    uint64_t *inodes;
    size_t count;
};

void sockets_add_process(struct sockets *sockets, pid_t pid);

/* Frees `sockets`. It leaves out the connections that a server on `ignored_port` has accepted. */
struct tcp_traffic tcp_read_traffic(struct sockets *sockets, uint32_t ignored_port);

#endif
