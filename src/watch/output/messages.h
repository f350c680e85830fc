/* The messages that we know, and what each means. */
#ifndef IDR_WATCH_OUTPUT_MESSAGES_H
#define IDR_WATCH_OUTPUT_MESSAGES_H

#include "proto/watch.h"

/* A row means one of the roles of a cause, or else one of these. */
enum {
    MEANS_NOISE = CAUSE_ROLES, /* printed on the way down, and it explains nothing */
    MEANS_WRAPPER,             /* it only says that there was an error; another line says which */
};

struct known_message {
    const char *pattern; /* part of a line; a star stands for any text */
    int meaning;
    enum fault_kind kind;
};

/* The first row that matches, or NULL. `where` receives the start of the match. */
const struct known_message *messages_find(const char *line, const char **where);

#endif
