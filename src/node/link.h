/* A node's end of the rendezvous. slurmstepd opens it, and the tasks inherit it. */
#ifndef IDR_NODE_LINK_H
#define IDR_NODE_LINK_H

#include <sys/types.h>

#include "proto/messages.h"

struct client {
    int fd; /* -1 when closed */
    char srun_addr[IP_SIZE];
    struct ticket ticket;
    struct buf in;
    size_t handled; /* leading bytes of `in` */
};

/* Connects to the numeric `srun_addr` and greets. The socket belongs to `user`. Reads nothing. */
int client_open(struct client *client, const char *srun_addr, const struct ticket *ticket,
                const struct hello *hello, uid_t user, struct error *err);
void client_close(struct client *client);

/* A failure shows in the client_wait() that follows. */
void client_check_in(struct client *client, const struct checkin *checkin);

/* Hands a failure to srun, to print. False if srun did not take it. */
bool client_report(struct client *client, const char *text);

enum client_news {
    CLIENT_WAITING,
    CLIENT_ANSWERED,
    CLIENT_REFUSED, /* srun has told the user why */
    CLIENT_LOST,    /* `err` says so */
};

/* Waits after the check-in. `answer` is valid until the next call; srun may ask for `list`. */
enum client_news client_wait(struct client *client, const char *list, int64_t deadline,
                             struct answer *answer, struct error *err);

/* Before the check-in any news is bad. Takes no bytes, so every task may look. */
enum client_news client_peek(const struct client *client, struct error *err);

#endif
