/* A program's output passes through the supervisor unchanged, or is read back from its file. */
#ifndef IDR_WATCH_TASK_RELAY_H
#define IDR_WATCH_TASK_RELAY_H

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "link/helper.h"
#include "watch/output/lines.h"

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
    /* Where the target is a file, the program keeps it. */
    uint64_t file_id; /* 0 if it is no file */
    int file;         /* the same file, for reading; -1 if it cannot be read */
    off_t offset;     /* up to which we have seen it */
};

/*
 * A pipe stands in for a pipe, and a terminal for a terminal. The
 * controlling terminal is left alone, except as standard error if `take_terminal`.
 */
void relays_open(struct relay *relays, bool take_terminal);

/* Gives the program its ends. */
void relays_hand_over(struct relay *relays, const struct channel *program);

struct pollfd relay_poll(const struct relay *relay);

/* Call it when that poll is ready. Returns how many new bytes stand at relay->bytes. */
size_t relay_work(struct relay *relay);

/* Returns whether the file has grown. Of the new bytes, all but the last `limit` are skipped. */
bool relay_file_has_grown(struct relay *relay, size_t limit, off_t *end);

/* Reads the next of those into relay->bytes. Returns how many, and 0 at `end`. */
size_t relay_read_file(struct relay *relay, off_t end);

void relay_copy_window_size(const struct relay *relay);

#endif
