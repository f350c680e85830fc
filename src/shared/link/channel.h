/* A Unix socket between two processes of ours on one host. It carries frames and descriptors. */
#ifndef IDR_LINK_CHANNEL_H
#define IDR_LINK_CHANNEL_H

#include "net/io.h"
#include "proto/frame.h"

/* Start with `fd`, which is -1 once the other end has gone, and zeros. */
struct channel {
    int fd;
    struct buf in;
    size_t handled; /* leading bytes of `in` */
    int descriptors[2 * IO_DESCRIPTORS_MAX];
    size_t descriptor_count;
};

/* Each frees `frames`, and returns false if the other end has not taken them in time. */
bool channel_send(const struct channel *channel, struct buf *frames);
bool channel_send_with(const struct channel *channel, struct buf *frames, const int *fds,
                       size_t count);

/* Returns false if none comes by the deadline. The frame is valid until the next call. */
bool channel_receive(struct channel *channel, struct frame *frame, int64_t deadline);

/* The next descriptor that came with the frames so far, or -1. It is closed on exec. */
int channel_take_descriptor(struct channel *channel);

void channel_close(struct channel *channel);

#endif
