/* getaddrinfo() has no deadline, so it runs on a thread, which is left behind if it is late. */
#include "net/resolve.h"

#include <netdb.h>
#include <stdlib.h>
#include <time.h>

#include "net/address.h"
#include "util/text.h"
#include "util/thread.h"

#define DEADLINE_SECONDS 2

struct lookup {
    pthread_mutex_t lock;
    pthread_cond_t left; /* one of the two owners has; the other frees it */
    int owners;
    char name[HOST_SIZE];
    struct resolved result;
};

/* Called with the lock held. */
static void release(struct lookup *lookup)
{
    bool is_last = --lookup->owners == 0;

    pthread_cond_signal(&lookup->left);
    pthread_mutex_unlock(&lookup->lock);
    if (is_last)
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
    pthread_mutex_lock(&lookup->lock);
    release(lookup);
    return NULL;
}

/* Not pthread_timedjoin_np(), whose deadline moves when somebody sets the clock. */
static bool await_answer(struct lookup *lookup)
{
    struct timespec deadline;
    int rc = 0;

    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += DEADLINE_SECONDS;
    while (rc == 0 && lookup->owners > 1)
        rc = pthread_cond_timedwait(&lookup->left, &lookup->lock, &deadline);
    return lookup->owners == 1;
}

void resolve(struct resolved *result, const char *name)
{
    struct lookup *lookup = calloc(1, sizeof *lookup);
    pthread_condattr_t attributes;
    pthread_t thread;

    *result = (struct resolved){.timed_out = true};
    if (!lookup)
        return;
    pthread_mutex_init(&lookup->lock, NULL);
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&lookup->left, &attributes);
    lookup->owners = 2;
    TEXT_COPY(lookup->name, name);
    if (thread_start(&thread, look_up, lookup) < 0) {
        free(lookup);
        return;
    }
    pthread_mutex_lock(&lookup->lock);
    if (await_answer(lookup)) {
        *result = lookup->result;
        pthread_join(thread, NULL);
    } else {
        pthread_detach(thread);
    }
    release(lookup);
}
