/* A task's last error as it was printed, for the report. The remedy is often at its end. */
#ifndef IDR_WATCH_OUTPUT_QUOTE_H
#define IDR_WATCH_OUTPUT_QUOTE_H

#include "watch/output/cause.h"

/* The errors of an episode. Under a launcher only those with the label of `worker` are taken. */
struct quote_span {
    size_t first_line; /* as lines_next() counts them, from 0 */
    size_t end_line;   /* no error from here on belongs to it */
    bool is_launcher;
    uint32_t worker; /* may be NO_RANK */
};

/* Each error comes with the user's own frame, and with all further lines of its text. */
void quote_errors(struct cause *cause, const struct output *output, struct quote_span span);

/* Where there are too many lines, the first and the last ones stay. */
void quote_add(struct cause *cause, const char *text);

#endif
