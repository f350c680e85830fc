/* The plugin inside srun, sbatch and salloc. */
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "config/profile_dirs.h"
#include "net/io.h"
#include "spank/hooks.h"
#include "srun/listener.h"
#include "srun/session.h"
#include "util/log.h"

/* What srun holds besides its connections to the nodes. */
#define SRUN_DESCRIPTORS 32U

/* Every Slurm so far exports this, but no installed header declares it. */
extern uint16_t *slurm_get_srun_port_range(void) __attribute__((weak));

static struct settings settings;
static struct ticket ticket;
static int listener = -1;
static struct server *server;
static pid_t server_process;

static _Noreturn void stop(const struct error *err)
{
    say(err->text);
    exit(EXIT_FAILURE);
}

static void export(const char *name, const char *value)
{
    struct error err;

    if (setenv(name, value, 1) == 0)
        return;
    error_format(&err, "out of memory");
    stop(&err);
}

/* With `site` NULL, only what the user wrote is checked. */
static void load(struct rules *rules, const char *option, const struct site *site)
{
    struct settings site_settings;
    struct library library;
    struct error err;

    if (settings_parse(&settings, option, SETTINGS_USER, &err) < 0)
        stop(&err);
    if (settings.off)
        return;
    if (site &&
        (settings_parse_words(&site_settings, site->count, site->words, SETTINGS_SITE, &err) < 0 ||
         settings_merge(&settings, &site_settings, &err) < 0))
        stop(&err);
    if (!settings.profile_count)
        return;
    library_init(&library, environ);
    if (library_load(&library, &settings, rules, &err) < 0)
        stop(&err);
}

void launcher_check(const char *option, const struct site *site)
{
    struct rules rules = {0};
    struct error unused;
    /* A bad site setting fails flagged steps only, and a job is not yet a step. */
    bool site_is_good =
        settings_parse_words(&settings, site->count, site->words, SETTINGS_SITE, &unused) == 0;

    load(&rules, option, site_is_good ? site : NULL);
    rules_free(&rules);
}

static bool wants_rendezvous(void)
{
    return !settings.off && !settings.rendezvous_off;
}

static void open_listener(void)
{
    const uint16_t *range = slurm_get_srun_port_range ? slurm_get_srun_port_range() : NULL;
    char text[TICKET_SIZE];
    struct error err;

    listener = listener_open(&ticket, range && range[0] ? range : NULL, &err);
    if (listener < 0)
        stop(&err);
    ticket_write(text, &ticket);
    export(TICKET_VARIABLE, text);
}

void launcher_prepare(const char *option, const struct site *site, unsigned component)
{
    struct rules rules = {0};
    struct buf encoded = {0};
    struct error err;

    io_hang_up(&listener);
    unsetenv(TICKET_VARIABLE);
    unsetenv(RULES_VARIABLE);
    load(&rules, option, site);
    rules_encode(&encoded, &rules);
    if (buf_check(&encoded, &err) < 0)
        stop(&err);
    if (!settings.off && settings.profile_count)
        export(RULES_VARIABLE, buf_text(&encoded));
    buf_free(&encoded);
    rules_free(&rules);
    /* A variable set any later would reach only one component of a heterogeneous step. */
    if (component > 0 && wants_rendezvous())
        open_listener();
}

/* Short of descriptors, srun's own accept() would hang the step. */
static void check_descriptors(uint32_t nodes)
{
    unsigned long long needed = 2ULL * nodes + SRUN_DESCRIPTORS;
    struct rlimit limit;
    struct error err;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur >= needed)
        return;
    error_format(&err,
                 "srun may open %llu files and needs %llu for %u nodes; raise 'ulimit -Hn', or "
                 "use rendezvous=off",
                 (unsigned long long)limit.rlim_cur, needed, nodes);
    stop(&err);
}

static void end_step(void)
{
    kill(getpid(), SIGTERM);
}

/* An srun that ends before it has heard of any task's exit reports success. */
static void keep_failure(int status, void *unused)
{
    (void)unused;
    if (status == EXIT_SUCCESS && server && server_process == getpid() && server_has_failed(server))
        exit(EXIT_FAILURE); /* glibc then runs the remaining handlers */
}

void launcher_launch(spank_t spank)
{
    static const struct server_hooks hooks = {say, mpir_launched, end_step};
    uint32_t nodes = 0;
    struct error err;

    spank_get_item(spank, S_JOB_NNODES, &nodes);
    if (!wants_rendezvous() || (nodes == 1 && listener < 0))
        return;
    check_descriptors(nodes);
    if (listener < 0)
        open_listener();
    server = server_start(listener, &ticket, &settings, &hooks, &err);
    server_process = getpid();
    listener = -1;
    if (!server)
        stop(&err);
    on_exit(keep_failure, NULL);
}

void launcher_finish(void)
{
    /* A child of srun runs the exit handlers too, without our thread. */
    if (server && server_process == getpid())
        server_stop(server);
    server = NULL;
}
