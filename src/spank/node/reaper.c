#include "node/reaper.h"

#include <limits.h>
#include <sys/wait.h>

#include "util/futex.h"
#include "util/thread.h"

#define REAP_MS 1000

static void *await_child(void *arg)
{
    struct reaper *reaper = arg;

    while (!reaper->child)
        futex_sleep_while(&reaper->child, 0, INT_MAX);
    waitpid((pid_t)reaper->child, NULL, 0);
    reaper->has_reaped = 1;
    futex_wake_all(&reaper->has_reaped);
    return NULL;
}

int reaper_start(struct reaper *reaper)
{
    pthread_t thread;

    if (thread_start(&thread, await_child, reaper) < 0)
        return -1;
    pthread_detach(thread);
    return 0;
}

void reaper_reap(struct reaper *reaper, pid_t child)
{
    reaper->child = (unsigned)child;
    futex_wake_all(&reaper->child);
    futex_sleep_while(&reaper->has_reaped, 0, REAP_MS);
}
