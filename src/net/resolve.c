/* getaddrinfo() has no deadline, so it runs on a thread, which is left behind if it is late. */
#include "net/resolve.h"

#include <netdb.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "net/address.h"
#include "util/text.h"
#include "util/thread.h"

#define DEADLINE_SECONDS 2

struct lookup {
    atomic_int owners; /* the last one frees it */
    char name[HOST_SIZE];
    struct resolved result;
};

static void release(struct lookup *lookup)
{
    if (atomic_fetch_sub(&lookup->owners, 1) == 1)
        free(lookup);
}

static void *look_up(void *arg)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct lookup *lookup = arg;
    struct resolved *result = &lookup->result;
    struct addrinfo *found = NULL;

    if (getaddrinfo(lookup->name, NULL, &hints, &found) == 0) {
        for (struct addrinfo *at = found; at && result->count < RESOLVED_MAX; at = at->ai_next)
            result->count += address_write(result->addresses[result->count], at->ai_addr);
        freeaddrinfo(found);
    }
    release(lookup);
    return NULL;
}

void resolve(struct resolved *result, const char *name)
{
    struct lookup *lookup = calloc(1, sizeof *lookup);
    struct timespec deadline;
    pthread_t thread;

    *result = (struct resolved){.timed_out = true};
    if (!lookup)
        return;
    lookup->owners = 2;
    TEXT_COPY(lookup->name, name);
    if (thread_start(&thread, look_up, lookup) < 0) {
        free(lookup);
        return;
    }
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += DEADLINE_SECONDS;
    if (pthread_timedjoin_np(thread, NULL, &deadline) == 0)
        *result = lookup->result;
    else
        pthread_detach(thread);
    release(lookup);
}
