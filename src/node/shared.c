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

static size_t size_for(uint32_t tasks)
{
    return sizeof(struct board_memory) + tasks * sizeof(struct seat);
}

int board_open(struct board *board, uint32_t tasks, struct error *err)
{
    /* Children do not inherit a record lock, so it lasts exactly as long as this process. */
    struct flock lock = {.l_type = F_WRLCK};
    int fd = memfd_create("idr-torch", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *memory = MAP_FAILED;

    /* Unsealed, a task could shrink it and so crash slurmstepd. */
    if (fd >= 0 && ftruncate(fd, (off_t)size_for(tasks)) == 0 &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0 &&
        fcntl(fd, F_SETLK, &lock) == 0)
        memory = mmap(NULL, size_for(tasks), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory != MAP_FAILED) {
        *board = (struct board){.shared = memory, .tasks = tasks, .fd = fd};
        return 0;
    }
    error_format(err, "cannot share memory between tasks (%s); check the node's limits",
                 strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

void board_close(struct board *board)
{
    if (!board->shared)
        return;
    munmap(board->shared, size_for(board->tasks));
    close(board->fd);
    board->shared = NULL;
}

bool board_owner_lives(const struct board *board)
{
    struct flock lock = {.l_type = F_WRLCK};

    return fcntl(board->fd, F_GETLK, &lock) < 0 || lock.l_type != F_UNLCK;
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

void board_take_seat(struct board *board, uint32_t local_rank, struct seat seat)
{
    board->shared->seats[local_rank] = seat;
    if (atomic_fetch_add(&board->shared->seated, 1) + 1 == board->tasks)
        wake(&board->shared->seated);
}

bool board_is_full(const struct board *board)
{
    return atomic_load(&board->shared->seated) >= board->tasks;
}

enum board_state board_state(const struct board *board)
{
    return (enum board_state)atomic_load(&board->shared->state);
}

bool board_settle(struct board *board, enum board_state state)
{
    unsigned waiting = BOARD_WAITING;

    if (!atomic_compare_exchange_strong(&board->shared->state, &waiting, state))
        return false;
    wake(&board->shared->state);
    wake(&board->shared->seated);
    return true;
}

void board_await_seats(struct board *board, int milliseconds)
{
    unsigned seated = atomic_load(&board->shared->seated);

    if (seated < board->tasks)
        sleep_while(&board->shared->seated, seated, milliseconds);
}

void board_await_state(struct board *board, int milliseconds)
{
    sleep_while(&board->shared->state, BOARD_WAITING, milliseconds);
}

bool board_take_floor(struct board *board)
{
    return atomic_fetch_add(&board->shared->speakers, 1) == 0;
}
