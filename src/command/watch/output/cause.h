/* Why a program ended or stands still, from the end of its output. */
#ifndef IDR_WATCH_OUTPUT_CAUSE_H
#define IDR_WATCH_OUTPUT_CAUSE_H

#include "watch/frames.h"
#include "watch/output/lines.h"

/* Lines this close together are one message. */
#define BURST_MS 300
/* Python may take this long to unload PyTorch after its last line. */
#define LAST_WORDS_MS 5000
/* Cleaning up after an error, or stopping the other workers, may take this long. */
#define CLEAN_UP_MS 30000
/* A rank that has raised may wait in its teardown until the others time out: 10 minutes in NCCL. */
#define TEARDOWN_MS 900000

struct output {
    struct stream_text streams[STREAMS];
    uint32_t rank;
    bool is_launcher; /* by its command line; the text may show it too */
    int64_t now;
};

/* search.c: the task's last error. Without one, the quote has its last line on standard error. */
void cause_find(struct cause *cause, const struct output *output);

/* In a file that several tasks write to, only a label says whose a line is. */
bool cause_owns_line(const struct output *output, const struct line *line);

/* Drops a cause that does not explain this ending: one that is too old, or that it survived. */
void cause_fit_ending(struct cause *cause, enum ending_kind kind, uint32_t code);

/* Whether it tells of a worker or a child that got SIGKILL. */
bool cause_tells_of_kill(const struct cause *cause);

/* Whether it says that the trouble is another rank's. */
bool cause_is_victims(uint32_t meaning);

/* Equal for texts that differ only in numbers, addresses and time stamps; 0 for "". */
uint32_t cause_shape(const char *text);

#endif
