/* The end of a task's output as lines, in the order of their time, without what only decorates. */
#ifndef IDR_WATCH_OUTPUT_LINES_H
#define IDR_WATCH_OUTPUT_LINES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { STREAM_OUT, STREAM_ERR, STREAMS };

/* The bytes from `offset` up to the next stamp were written at `time`, in milliseconds. */
struct stamp {
    uint64_t offset;
    int64_t time;
};

struct stream_text {
    const char *bytes;
    size_t len;
    uint64_t offset; /* of bytes[0], in all that the stream has carried */
    const struct stamp *stamps;
    size_t stamp_count;
    bool is_shared; /* other tasks write to the same file */
};

enum line_level { LEVEL_NONE, LEVEL_INFO, LEVEL_WARN, LEVEL_FAILURE };

struct line {
    const char *text;    /* without colours, a progress bar, or the labels of a launcher */
    const char *message; /* the part of `text` after time stamps, levels and the like */
    enum line_level level;
    uint32_t rank;  /* of a "[rank3]:" label, or NO_RANK */
    bool from_hook; /* its label is the one that PyTorch gives an exception that nothing caught */
    bool is_progress_bar;
    int stream;
    int64_t time;
};

/* Start with `streams`, and zeros. */
struct line_reader {
    const struct stream_text *streams;
    size_t at[STREAMS];
    size_t stamp[STREAMS];
    char buffer[2048];
};

/* Returns false at the end. Blank lines are skipped. A line is valid until the next call. */
bool lines_next(struct line_reader *reader, struct line *line);

#endif
