/*
 * What Slurm's programs export beside SPANK. Every symbol is weak, so a Slurm without it loads us.
 */
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include <slurm/slurm.h>

#include "hooks.h"
#include "util/text.h"

#define DEFAULT_KILL_WAIT 30U

struct mpir_process {
    char *host_name;
    char *executable_name;
    int pid;
};

extern struct mpir_process *MPIR_proctable __attribute__((weak));
extern int MPIR_proctable_size __attribute__((weak));
extern uint16_t *slurm_get_srun_port_range(void) __attribute__((weak));
extern int spank_process_env_options(void) __attribute__((weak));
extern slurm_conf_t slurm_conf __attribute__((weak));

/*
 * srun's options, whose layout we never look at, and the calls that cli_filter plugins use on them.
 */
extern struct slurm_options opt __attribute__((weak));
extern bool slurm_option_get_next_set(struct slurm_options *options, char **name, char **value,
                                      size_t *state) __attribute__((weak));
extern int slurm_option_set(struct slurm_options *options, const char *name, const char *value,
                            bool early) __attribute__((weak));
extern void slurm_xfree(void **memory) __attribute__((weak));

const uint16_t *internals_srun_ports(void)
{
    const uint16_t *range = slurm_get_srun_port_range ? slurm_get_srun_port_range() : NULL;

    if (range && range[0])
        return range;
    return NULL;
}

uint32_t internals_kill_wait(void)
{
    if (&slurm_conf)
        return slurm_conf.kill_wait;
    return DEFAULT_KILL_WAIT;
}

bool internals_has_options(void)
{
    return &opt && slurm_option_get_next_set && slurm_option_set && slurm_xfree;
}

/* Slurm's lookup by name would find sbatch's --wait, so we go through those that are set. */
const char *internals_get_option(const char *wanted)
{
    static struct buf found;
    bool is_set = false;
    size_t state = 0;
    char *name;
    char *value;

    while (!is_set && internals_has_options() &&
           slurm_option_get_next_set(&opt, &name, &value, &state)) {
        is_set = strcmp(name, wanted) == 0;
        buf_truncate(&found, 0);
        buf_puts(&found, text_or_empty(value));
        slurm_xfree((void **)&name);
        slurm_xfree((void **)&value);
    }
    if (is_set)
        return buf_text(&found);
    return NULL;
}

void internals_set_option(const char *name, const char *value)
{
    if (internals_has_options())
        slurm_option_set(&opt, name, value, false);
}

struct slurm_policy internals_slurm_policy(void)
{
    struct slurm_policy policy = {.kill_wait = internals_kill_wait()};
    const char *value;

    if (&slurm_conf) {
        policy.kills_on_bad_exit = slurm_conf.kill_on_bad_exit;
        policy.wait_seconds = slurm_conf.wait_time;
        policy.has_mpi = strstr(text_or_empty(slurm_conf.mpi_default), "pmi");
    }
    if ((value = internals_get_option("kill-on-bad-exit")))
        policy.kills_on_bad_exit = *value != '0';
    if ((value = internals_get_option("wait")))
        text_to_u32(value, 0, INT32_MAX, &policy.wait_seconds);
    if ((value = internals_get_option("mpi")))
        policy.has_mpi = strstr(value, "pmi");
    return policy;
}

const char *internals_proctrack(void)
{
    if (&slurm_conf && slurm_conf.proctrack_type)
        return slurm_conf.proctrack_type;
    return "";
}

const char *internals_cluster_name(void)
{
    return &slurm_conf ? text_or_empty(slurm_conf.cluster_name) : "";
}

void internals_reread_options(void)
{
    if (spank_process_env_options)
        spank_process_env_options();
}

void internals_write_missing(struct buf *out)
{
    const struct {
        bool is_there;
        const char *name;
        const char *loss;
    } symbols[] = {
        {&MPIR_proctable && &MPIR_proctable_size, "MPIR_proctable",
         "a node without the plugin is noticed only at timeout="},
        {slurm_get_srun_port_range != NULL, "slurm_get_srun_port_range",
         "srun listens outside SrunPortRange, where a firewall may block it"},
        {spank_process_env_options != NULL, "spank_process_env_options",
         OPTIONS_VARIABLE " cannot stand for the flag"},
        {&slurm_conf != NULL, "slurm_conf",
         "watch takes KillWait as 30 s, and may pass a signal on that the program has had already"},
    };

    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        if (!symbols[i].is_there)
            buf_printf(out, HELP_LACKS "%s, so %s\n", symbols[i].name, symbols[i].loss);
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
