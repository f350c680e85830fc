/* Which lines of a task's output are errors, and of what sort. */
#ifndef IDR_WATCH_OUTPUT_ERRORS_H
#define IDR_WATCH_OUTPUT_ERRORS_H

#include "watch/frames.h"
#include "watch/output/lines.h"

/* How much an error line explains. A stronger one replaces a weaker one that stands beside it. */
enum strength {
    STRENGTH_NONE,
    STRENGTH_WRAPPER,   /* it only says that there was an error */
    STRENGTH_LOGGED,    /* a line at the level ERROR, or an exception outside the main thread */
    STRENGTH_EXCEPTION, /* or a message that we know */
};

struct error_line {
    enum strength strength;
    enum meaning meaning;
    enum fault_kind kind;
    bool is_raised;      /* it is an exception, and not just a line that we know */
    bool is_known;       /* from the table of messages */
    bool is_fatal;       /* as far as the text shows, nothing caught it */
    bool is_chained;     /* it was raised while the last one was handled */
    bool explains_last;  /* it is NCCL's "Last error:" */
    bool is_worker_exit; /* the text is ours, for what torchrun says of a worker's end */
    uint32_t rank;       /* as in struct line */
    uint32_t named_rank; /* as in struct cause, or NO_RANK */
    int stream;
    int64_t time;
    char text[CAUSE_SIZE];
    char frame[CAUSE_SIZE]; /* its traceback's last one outside the libraries, or "" */
};

/* What one stream is in the middle of. Start from {0}. */
struct error_scanner {
    bool in_traceback;
    bool is_aside;     /* the traceback is another thread's, or Python has ignored it */
    bool is_announced; /* a logger printed it, so something caught it */
    bool is_chained;
    bool awaits_explanation;
    bool awaits_rest; /* the last exception's text ended with a colon */
    bool has_frames;
    bool from_top; /* its first frame is a module's top level */
    bool names_rank;
    uint32_t named_rank;
    char frame[CAUSE_SIZE];
};

enum line_sort {
    LINE_ORDINARY, /* a sign of life */
    LINE_NOISE,    /* neither that nor an error: a warning, or a traceback's frame */
    LINE_INDENTED, /* the same: source code, or more of an exception's text */
    LINE_ERROR,
    LINE_REST, /* of the last error's text */
    LINE_PORT_DOWN,
    LINE_PORT_UP,
};

/* Fills `error` for all but the first three sorts. */
enum line_sort errors_scan(struct error_scanner *scanner, const struct line *line,
                           struct error_line *error);

/*
 * For a program's very last line: whether it reads like an error, as a shell's and sys.exit()'s do.
 */
bool errors_read_last_words(const struct line *line, struct error_line *error);

/* Whether it may be all that a program says as it gives up: no log's line, and no metrics. */
bool errors_may_be_last_words(const struct line *line);

/* Copies text for a report: cut to CAUSE_SIZE, and safe on a terminal. */
void errors_copy_text(char *to, const char *text);

#endif
