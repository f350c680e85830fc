/* What Slurm's programs export beside SPANK. Every symbol is weak, so a Slurm without it loads us.
 */
#include <sys/uio.h>
#include <unistd.h>

#include <slurm/slurm.h>

#include "spank/hooks.h"

#define DEFAULT_KILL_WAIT 30U

struct mpir_process {
    char *host_name;
    char *executable_name;
    int pid;
};

extern struct mpir_process *MPIR_proctable __attribute__((weak));
extern int MPIR_proctable_size __attribute__((weak));
extern uint16_t *slurm_get_srun_port_range(void) __attribute__((weak));
extern slurm_conf_t slurm_conf __attribute__((weak));

const uint16_t *internals_srun_ports(void)
{
    const uint16_t *range = slurm_get_srun_port_range ? slurm_get_srun_port_range() : NULL;

    return range && range[0] ? range : NULL;
}

uint32_t internals_kill_wait(void)
{
    return &slurm_conf ? slurm_conf.kill_wait : DEFAULT_KILL_WAIT;
}

const char *internals_proctrack(void)
{
    return &slurm_conf && slurm_conf.proctrack_type ? slurm_conf.proctrack_type : "";
}

#define CHUNK 512

/* srun's table for debuggers (the MPIR interface) exposes a node where our hooks never ran. */
uint32_t internals_launched_tasks(void)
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
