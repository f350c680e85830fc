#include "node/shared.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Children do not inherit a record lock, and it ends with its process. These bytes carry one. */
enum { OWNER_BYTE, TASKS_BYTE };

static struct flock lock_on(off_t byte, short type)
{
    return (struct flock){.l_type = type, .l_start = byte, .l_len = 1};
}

static size_t size_for(uint32_t tasks)
{
    return sizeof(struct shared_data) + tasks * (sizeof(struct gpu_choice) + sizeof(uint32_t));
}

int shared_open(struct shared *shared, uint32_t tasks, struct error *err)
{
    struct flock lock = lock_on(OWNER_BYTE, F_WRLCK);
    int fd = memfd_create("idr-torch", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *memory = MAP_FAILED;

    /* Unsealed, a task could shrink it and so crash slurmstepd. */
    if (fd >= 0 && ftruncate(fd, (off_t)size_for(tasks)) == 0 &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0 &&
        fcntl(fd, F_SETLK, &lock) == 0)
        memory = mmap(NULL, size_for(tasks), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory != MAP_FAILED) {
        *shared = (struct shared){.data = memory, .tasks = tasks, .fd = fd};
        shared->choices = (void *)(shared->data + 1);
        shared->ranks = (void *)(shared->choices + tasks);
        return 0;
    }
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
    munmap(shared->data, size_for(shared->tasks));
    close(shared->fd);
    shared->data = NULL;
}

bool shared_owner_lives(const struct shared *shared)
{
    struct flock lock = lock_on(OWNER_BYTE, F_WRLCK);

    return fcntl(shared->fd, F_GETLK, &lock) < 0 || lock.l_type != F_UNLCK;
}

void shared_lock(const struct shared *shared, bool take)
{
    struct flock lock = lock_on(TASKS_BYTE, take ? F_WRLCK : F_UNLCK);

    fcntl(shared->fd, F_SETLKW, &lock);
}

static void wake(atomic_uint *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

static void sleep_while(atomic_uint *word, unsigned value, int milliseconds)
{
    struct timespec span = {milliseconds / 1000, milliseconds % 1000 * 1000000L};

    syscall(SYS_futex, word, FUTEX_WAIT, value, &span, NULL, 0);
}

void shared_arrive(struct shared *shared, uint32_t local_rank, uint32_t rank,
                   struct gpu_choice choice)
{
    shared->ranks[local_rank] = rank;
    shared->choices[local_rank] = choice;
    if (atomic_fetch_add(&shared->data->arrived, 1) + 1 == shared->tasks)
        wake(&shared->data->arrived);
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
    wake(&shared->data->state);
    wake(&shared->data->arrived);
    return true;
}

void shared_await_tasks(struct shared *shared, int milliseconds)
{
    unsigned arrived = atomic_load(&shared->data->arrived);

    if (arrived < shared->tasks)
        sleep_while(&shared->data->arrived, arrived, milliseconds);
}

void shared_await_state(struct shared *shared, int milliseconds)
{
    sleep_while(&shared->data->state, SHARED_WAITING, milliseconds);
}

bool shared_claim_report(struct shared *shared)
{
    return atomic_fetch_add(&shared->data->reporters, 1) == 0;
}
