/* Socket calls that end by a deadline, given in milliseconds of clock_now(). */
#ifndef IDR_NET_IO_H
#define IDR_NET_IO_H

#include <stdbool.h>
#include <stdint.h>

#include "util/buf.h"

#define TOKEN_LEN 32

/* Random hex digits, for a peer to prove who it is. False and errno if the kernel has none yet. */
bool io_make_token(char token[TOKEN_LEN + 1]);

/* Whether `events` (of poll), an error or a hang-up came before the deadline. */
bool io_wait(int fd, short events, int64_t deadline);

/* Takes the error that the socket has met, as an errno value. Returns 0 if there is none. */
int io_take_error(int fd);

/* Returns 0, or -1 and errno. Never raises SIGPIPE. */
int io_send(int fd, const struct buf *bytes, int64_t deadline);

/*
 * Sends a few kilobytes only if the socket has ample room, so that they go in one piece though
 * another process sends on it too. Never waits. Returns how much was sent, or -1 and errno.
 */
long io_send_whole(int fd, const char *bytes, size_t len);

/* Returns once the peer's kernel has all that was sent, or the connection broke. */
void io_await_delivery(int fd, int64_t deadline);

/* Appends what has arrived. Returns 1, 0 if nothing has, or -1 and errno, which is 0 at the end. */
int io_receive(int fd, struct buf *bytes);

/* No delay for small messages, and keep-alives that notice a dead host within two minutes. */
void io_tune(int fd);

/* Probes the peer's kernel every few seconds, and never gives the connection up. */
void io_keep_probing(int fd);
#define IO_PROBE_MS 3000

/*
 * How long the peer's kernel has sent nothing, in milliseconds. A stopped process does not count.
 */
uint32_t io_silence(int fd);

/* Also ends the connection in every process that inherited it. Sets *fd to -1. */
void io_hang_up(int *fd);

#define IO_DESCRIPTORS_MAX 8U

/*
 * Sends copies of descriptors over a Unix socket, with the first of the bytes. Never waits. Returns
 * how many bytes were sent, or -1 and errno.
 */
long io_send_descriptors(int socket, const char *bytes, size_t len, const int *fds, size_t count);

#endif
