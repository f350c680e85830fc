/* A node's connection to srun. slurmstepd opens it, and the tasks inherit it. */
#ifndef IDR_LINK_LINK_H
#define IDR_LINK_LINK_H

#include <sys/types.h>

#include "proto/startup.h"
#include "proto/ticket.h"

struct link {
    int fd; /* -1 when closed */
    char srun_addr[IP_SIZE];
    uint32_t port;
    struct buf in;
    size_t handled; /* leading bytes of `in` */
};

/* Connects to the numeric `srun_addr` and greets. The socket belongs to `user`. Reads nothing. */
int link_open(struct link *link, const char *srun_addr, uint32_t port, const struct hello *hello,
              uid_t user, struct error *err);

/* Ends the connection for every process of the node. */
void link_close(struct link *link);

/* Frees `frames`. A failure shows as a lost link. */
void link_send(struct link *link, struct buf *frames);
void link_send_text(struct link *link, enum frame_type type, const char *text);

enum link_news { LINK_QUIET, LINK_FRAME, LINK_LOST };

/* Waits for the next frame, which is valid until the next call. */
enum link_news link_receive(struct link *link, struct frame *frame, int64_t deadline);

/* The same, but it waits for nothing and takes no bytes, so every task may look. */
enum link_news link_peek(struct link *link, struct frame *frame);

/* Hands a failure to srun, to print. False if srun did not take it. */
bool link_report(struct link *link, const char *text);

#endif
