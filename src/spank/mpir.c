/*
 * SPANK does not tell srun's half that a node has started its tasks. srun's table for debuggers
 * (the MPIR interface) does, and that exposes a node where our hooks never ran.
 */
#include <sys/uio.h>
#include <unistd.h>

#include "spank/hooks.h"

struct mpir_process {
    char *host_name;
    char *executable_name;
    int pid;
};

extern struct mpir_process *MPIR_proctable __attribute__((weak));
extern int MPIR_proctable_size __attribute__((weak));

#define CHUNK 512

uint32_t mpir_launched(void)
{
    struct mpir_process copy[CHUNK];
    uint32_t launched = 0;

    if (!&MPIR_proctable || !&MPIR_proctable_size || !MPIR_proctable)
        return 0;
    for (int at = 0, size = MPIR_proctable_size; at < size; at += CHUNK) {
        size_t count = size - at < CHUNK ? (size_t)(size - at) : CHUNK;
        struct iovec to = {copy, count * sizeof *copy};
        struct iovec from = {MPIR_proctable + at, to.iov_len};
        /* srun frees the table without a lock; read through the kernel, that cannot crash. */
        if (process_vm_readv(getpid(), &to, 1, &from, 1, 0) != (ssize_t)to.iov_len)
            return 0;
        for (size_t i = 0; i < count; i++)
            launched += copy[i].host_name != NULL;
    }
    return launched;
}
