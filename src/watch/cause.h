/* Why a program ended, from its standard error. The memory that this takes is fixed. */
#ifndef IDR_WATCH_CAUSE_H
#define IDR_WATCH_CAUSE_H

#include "proto/watch.h"

#define CAUSE_LINE_SIZE 1024

struct cause_line {
    char text[CAUSE_SIZE]; /* "" if there is none */
    int64_t time;
    bool lost_peer;
    bool
        ended_main; /* its traceback starts at the script's top level, and no logger announced it */
    bool uncaught;  /* PyTorch's hook printed it, so the main thread is dead */
};

/* Start from {0}, with `is_agent` for a launcher, whose workers share the stream. */
struct cause_reader {
    bool is_agent;
    char line[CAUSE_LINE_SIZE];
    size_t len;
    enum { CAUSE_IDLE, CAUSE_IN_TRACEBACK, CAUSE_IN_SIDE_TRACEBACK, CAUSE_IN_REPORT } state;
    unsigned frames; /* of the current traceback */
    bool from_top;   /* the first of them is a module's top level */
    bool chained;    /* the next exception was raised while the last one was handled */
    int64_t last_byte;
    int64_t last_line; /* of an exception */
    struct cause_line exception;
    struct cause_line message; /* the last ordinary line */
};

void cause_feed(struct cause_reader *reader, const char *bytes, size_t len, int64_t now);

/* The program has written elsewhere, so it outlived what it printed some time ago. */
void cause_note_progress(struct cause_reader *reader, int64_t now);

/* Fills the cause, its age and its flags. The ending's kind and code must be set. */
void cause_conclude(struct cause_reader *reader, struct ending *ending, int64_t now);

#endif
