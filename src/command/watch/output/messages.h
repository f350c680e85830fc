/* The messages that we know, and what each means. */
#ifndef IDR_WATCH_OUTPUT_MESSAGES_H
#define IDR_WATCH_OUTPUT_MESSAGES_H

#include "watch/frames.h"

/* A row has one of the meanings of a cause, or else one of these. */
enum {
    MEANS_NOISE = MEANINGS, /* printed on the way down, and it explains nothing */
    MEANS_WRAPPER,          /* it only says that there was an error; another line says which */
    MEANS_PORT_DOWN,        /* it is an error until the same port is up again */
    MEANS_PORT_UP,
};

struct known_message {
    const char *pattern; /* part of a line; a star stands for any text */
    int meaning;
    enum fault_kind kind;
};

/* The first row that matches, or NULL. `where` receives the start of the match. */
const struct known_message *messages_find(const char *line, const char **where);

/* Whether an error says that some service is busy or away, so that a later try may well succeed. */
bool messages_tell_of_outage(const char *error);

/* Whether it is NCCL's line about a port that has gone down. */
bool messages_tell_of_port(const char *error);

#endif
