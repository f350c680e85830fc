#include "node/descriptors.h"

#include <fcntl.h>
#include <unistd.h>

#include "util/thread.h"

#define INITIAL_TABLE 64U
#define FOR_THE_STEP 14U
/* Slurm opens a file or a pipe for each of a task's streams, and keeps one end of another pipe. */
#define TASK_MIN 4U
#define TASK_MAX 7U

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

    /* A table that may be large enough is left alone, so that we never add a wait. */
    if (FOR_THE_STEP + tasks * TASK_MIN <= INITIAL_TABLE)
        return;
    highest = (int)(FOR_THE_STEP + tasks * TASK_MAX);
    if (thread_start(&thread, grow, &highest) == 0)
        pthread_detach(thread);
}
