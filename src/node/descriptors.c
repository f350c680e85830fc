#include "node/descriptors.h"

#include <fcntl.h>
#include <unistd.h>

#include "util/thread.h"

#define INITIAL_TABLE 64
/* Slurm opens three pipes for a task's streams, and keeps one end of a fourth. */
#define FOR_EACH_TASK 7U
#define FOR_THE_STEP 14U

static void *grow(void *highest)
{
    int fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, *(int *)highest);

    if (fd >= 0)
        close(fd);
    return NULL;
}

void descriptors_make_room(uint32_t tasks)
{
    static int highest;
    pthread_t thread;

    highest = (int)(FOR_THE_STEP + tasks * FOR_EACH_TASK);
    if (highest >= INITIAL_TABLE && thread_start(&thread, grow, &highest) == 0)
        pthread_detach(thread);
}
