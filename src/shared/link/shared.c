#include "link/shared.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/futex.h"

/*
 * A record lock on one of these bytes shows that a process is alive: children do not inherit it,
 * and it ends with its process.
 */
enum { OWNER_BYTE, LINK_BYTE };

static struct flock lock_on(off_t byte, short type)
{
    return (struct flock){.l_type = type, .l_start = byte, .l_len = 1};
}

/* Pages that nobody writes cost nothing, so a step without watch does not pay for its part. */
static size_t size_for(uint32_t tasks)
{
    return (tasks + 1) * SHARED_WATCH_BYTES + sizeof(struct shared_data) +
           tasks * (sizeof(struct gpu_choice) + sizeof(struct task_exit) + sizeof(uint32_t));
}

bool shared_map(struct shared *shared, int fd, uint32_t tasks)
{
    void *memory = mmap(NULL, size_for(tasks), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (memory == MAP_FAILED)
        return false;
    *shared = (struct shared){.watch = memory, .tasks = tasks, .fd = fd};
    shared->data = (void *)(shared->watch + (tasks + 1) * SHARED_WATCH_BYTES);
    shared->choices = (void *)(shared->data + 1);
    shared->for_root = (void *)(shared->choices + tasks);
    shared->ranks = (void *)(shared->for_root + tasks);
    return true;
}

int shared_open(struct shared *shared, uint32_t tasks, struct error *err)
{
    struct flock lock = lock_on(OWNER_BYTE, F_WRLCK);
    int fd = memfd_create("idr-torch", MFD_CLOEXEC | MFD_ALLOW_SEALING);

    /* Without the seal, a task could shrink the memory and so crash slurmstepd. */
    if (fd >= 0 && ftruncate(fd, (off_t)size_for(tasks)) == 0 &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0 &&
        fcntl(fd, F_SETLK, &lock) == 0 && shared_map(shared, fd, tasks))
        return 0;
    error_format(err, "cannot share memory between tasks (%s); check the node's limits",
                 strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

void shared_close(struct shared *shared)
{
    if (!shared->data)
        return;
    munmap(shared->watch, size_for(shared->tasks));
    close(shared->fd);
    shared->data = NULL;
}

bool shared_owner_lives(const struct shared *shared)
{
    struct flock lock = lock_on(OWNER_BYTE, F_WRLCK);

    return fcntl(shared->fd, F_GETLK, &lock) < 0 || lock.l_type != F_UNLCK;
}

void shared_claim_link(const struct shared *shared)
{
    struct flock lock = lock_on(LINK_BYTE, F_WRLCK);

    fcntl(shared->fd, F_SETLK, &lock);
}

pid_t shared_link_owner(const struct shared *shared)
{
    struct flock lock = lock_on(LINK_BYTE, F_WRLCK);

    if (fcntl(shared->fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK)
        return lock.l_pid;
    return 0;
}

void shared_arrive(struct shared *shared, uint32_t local_rank, uint32_t rank,
                   struct gpu_choice choice)
{
    shared->ranks[local_rank] = rank;
    shared->for_root[local_rank].rank = rank;
    shared->choices[local_rank] = choice;
    if (atomic_fetch_add(&shared->data->arrived, 1) + 1 == shared->tasks)
        futex_wake_all(&shared->data->arrived);
}

bool shared_all_arrived(const struct shared *shared)
{
    return atomic_load(&shared->data->arrived) >= shared->tasks;
}

enum shared_state shared_state(const struct shared *shared)
{
    return (enum shared_state)atomic_load(&shared->data->state);
}

bool shared_finish(struct shared *shared, enum shared_state state)
{
    unsigned waiting = SHARED_WAITING;

    if (!atomic_compare_exchange_strong(&shared->data->state, &waiting, state))
        return false;
    futex_wake_all(&shared->data->state);
    futex_wake_all(&shared->data->arrived);
    return true;
}

void shared_await_tasks(struct shared *shared, int milliseconds)
{
    unsigned arrived = atomic_load(&shared->data->arrived);

    if (arrived < shared->tasks)
        futex_sleep_while(&shared->data->arrived, arrived, milliseconds);
}

void shared_await_state(struct shared *shared, int milliseconds)
{
    futex_sleep_while(&shared->data->state, SHARED_WAITING, milliseconds);
}

bool shared_claim_report(struct shared *shared)
{
    return atomic_fetch_add(&shared->data->reporters, 1) == 0;
}
