/* Carrying a program's output through the supervisor, unchanged. */
#ifndef IDR_WATCH_RELAY_H
#define IDR_WATCH_RELAY_H

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

/* As much as a pipe holds, so that one read never splits one of the program's writes. */
#define RELAY_SIZE 65536

struct relay {
    int target; /* the descriptor that the program would have had */
    int source; /* -1 if the program has `target` itself, and at the end */
    int program_end;
    size_t start;
    size_t len; /* read and not yet written */
    bool whole; /* the target takes any write without blocking */
    char *bytes;
};

enum { RELAY_OUT, RELAY_ERR, RELAYS };

/*
 * Before the fork. A pipe stands in for a pipe or a file, and a terminal for a terminal. The
 * controlling terminal is left alone, except as standard error if `take_terminal`.
 */
void relays_open(struct relay *relays, bool take_terminal);

/* After it: in the program, and in the supervisor. */
void relays_attach(const struct relay *relays);
void relays_detach(struct relay *relays);

struct pollfd relay_poll(const struct relay *relay);

/* Call it when that poll is ready. Returns how many new bytes stand at relay->bytes. */
size_t relay_work(struct relay *relay);

void relay_copy_window_size(const struct relay *relay);

#endif
