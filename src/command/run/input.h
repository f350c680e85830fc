/* srun's standard input, which every attempt must be able to read from its start. */
#ifndef IDR_RUN_INPUT_H
#define IDR_RUN_INPUT_H

#include <poll.h>
#include <sys/types.h>

#include "util/buf.h"

/* A file is wound back. A pipe gives its data only once, so we keep that, and pass it on. */
struct input {
    off_t offset; /* negative unless it is a file */
    bool is_pipe;
    bool has_ended;
    bool is_lost; /* too much has come to keep it all */
    struct buf kept;
    size_t sent; /* of `kept`, to this attempt */
    int to_srun; /* -1 when closed */
};

/* With `is_read` false, srun's options say that it leaves its input alone, and so do we. */
void input_init(struct input *input, bool is_read);

/* Returns the descriptor that the next srun gets as its input, for the caller to close; or -1. */
int input_begin_attempt(struct input *input);
void input_end_attempt(struct input *input);

/* Call input_work() when this is ready. */
struct pollfd input_poll(const struct input *input);
void input_work(struct input *input);

#endif
