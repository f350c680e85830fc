/* The socket between srun and the parent of its run. */
#ifndef IDR_RUN_CHANNEL_H
#define IDR_RUN_CHANNEL_H

#include "proto/fields.h"

/* Start with `fd`, which is -1 once the other end has gone, and zeros. */
struct channel {
    int fd;
    struct buf in;
    size_t handled; /* leading bytes of `in` */
};

/* Frees `frames`. Returns false if the other end has not taken them in time. */
bool channel_send(const struct channel *channel, struct buf *frames);

/* Returns false if none comes by the deadline. The frame is valid until the next call. */
bool channel_receive(struct channel *channel, struct frame *frame, int64_t deadline);

void channel_close(struct channel *channel);

#endif
