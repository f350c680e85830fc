/*
 * slurmstepd waits for the process that it forked, so that one stays, as the user. It copies the
 * program's output, answers srun, reports how the program ended, and then ends in the same way.
 * A helper beside the task would not do: Slurm kills it, with the last lines, when the task exits.
 */
#include "watch/supervisor.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"
#include "watch/channel.h"
#include "watch/memory.h"
#include "watch/relay.h"
#include "watch/sampler.h"
#include "watch/tree.h"

#define TICK_MS 500
/* Slurm signals a step's processes one by one, and ours may come after the program's. */
#define SIGNAL_RACE_MS 100
/* How long a program may take to end after Slurm has asked it to. */
#define CANCEL_MS 600000
#define DELIVERY_MS 300
#define DRAIN_READS 32
/* The kernel stamps a terminal's writes no more exactly than this. */
#define TERMINAL_STAMP_SECONDS 8

struct supervisor {
    struct supervision task;
    pid_t program;
    pid_t slurmstepd;
    int signals;
    struct relay relays[RELAYS];
    struct cause_reader cause;
    struct sampler sampler;
    unsigned long memory_kills;
    int64_t last_movement;
    int64_t signalled[NSIG]; /* when Slurm or the terminal last sent each */
    uint32_t answered_round;
    bool terminated;
    bool reported;
};

/* As slurmstepd's child we hold its sockets, PMI's, and the task's input. */
static void close_others(const struct supervisor *s)
{
    const struct node *node = s->task.node;
    const int kept[] = {STDOUT_FILENO,
                        STDERR_FILENO,
                        s->signals,
                        node->link.fd,
                        node->shared.fd,
                        s->relays[RELAY_OUT].source,
                        s->relays[RELAY_ERR].source};
    struct buf status = {0};
    /* Far cheaper than listing /proc/self/fd, and close_range() is too new. */
    const char *size = strstr(file_read_kernel(&status, "/proc/self/status"), "FDSize:");
    long limit = size ? strtol(size + strlen("FDSize:"), NULL, 10) : FD_SETSIZE;

    for (int fd = 0; fd < limit; fd++) {
        bool keep = false;
        for (size_t i = 0; i < COUNT_OF(kept); i++)
            keep |= kept[i] == fd;
        if (!keep)
            close(fd);
    }
    buf_free(&status);
}

/* Slurm's signal must reach the program once. Whether it does so by itself depends on the plugin.
 */
static bool misses_program(const struct supervisor *s, const struct signalfd_siginfo *signal)
{
    const char *proctrack = s->task.proctrack;

    if (signal->ssi_code == SI_KERNEL)
        return signal->ssi_signo == SIGHUP && getsid(0) == getpid();
    return strstr(proctrack, "cgroup") ||
           (strstr(proctrack, "pgid") && getpgid(s->program) != getpgrp());
}

static void read_signals(struct supervisor *s)
{
    struct signalfd_siginfo signal;

    while (read(s->signals, &signal, sizeof signal) == sizeof signal) {
        int number = (int)signal.ssi_signo;
        if (number == SIGCONT || number == SIGTSTP)
            s->last_movement = clock_now();
        if (number == SIGWINCH)
            relay_copy_window_size(&s->relays[RELAY_ERR]);
        if (number == SIGCHLD ||
            ((pid_t)signal.ssi_pid != s->slurmstepd && signal.ssi_code != SI_KERNEL))
            continue;
        s->signalled[number] = clock_now();
        if (s->program && misses_program(s, &signal))
            kill(s->program, number);
    }
}

static size_t copy_output(struct supervisor *s, int stream)
{
    size_t len = relay_work(&s->relays[stream]);

    s->last_movement = clock_now();
    if (len && stream == RELAY_ERR)
        cause_feed(&s->cause, s->relays[stream].bytes, len, s->last_movement);
    else if (len)
        cause_note_progress(&s->cause, s->last_movement);
    if (len)
        channel_note_activity(s->task.node, s->last_movement);
    return len;
}

static bool was_cancelled(const struct supervisor *s, const struct ending *ending)
{
    const int numbers[] = {SIGTERM, SIGINT, SIGHUP, SIGQUIT,
                           ending->kind == ENDED_SIGNAL ? (int)ending->code : 0};

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (s->signalled[numbers[i]] && clock_now() - s->signalled[numbers[i]] < CANCEL_MS)
            return true;
    return false;
}

static void report(struct supervisor *s, enum ending_kind kind, int code)
{
    struct ending ending = {.rank = s->task.rank, .kind = kind, .code = (uint32_t)code};

    if (s->reported)
        return;
    s->reported = true;
    cause_conclude(&s->cause, &ending, clock_now());
    if (was_cancelled(s, &ending))
        ending.flags |= ENDING_CANCELLED;
    if (s->cause.is_agent)
        ending.flags |= ENDING_AGENT;
    if (code && memory_count_kills() > s->memory_kills)
        ending.flags |= ENDING_NO_MEMORY;
    channel_send(s->task.node, &ending_message, &ending);
}

/* What goes to the controlling terminal does not pass us, and somebody may be typing there. */
static bool terminal_is_in_use(const struct supervisor *s)
{
    struct stat terminal;

    if (tcgetpgrp(STDOUT_FILENO) < 0)
        return false;
    return s->task.program == PROGRAM_OTHER ||
           (fstat(STDOUT_FILENO, &terminal) == 0 &&
            time(NULL) <= terminal.st_mtime + TERMINAL_STAMP_SECONDS);
}

static void answer_request(struct supervisor *s, struct stack_request request)
{
    struct stack_report answer = {.round = request.round};

    s->answered_round = request.round;
    if ((sampler_take(&s->sampler, &answer) && !request.is_first) || terminal_is_in_use(s))
        s->last_movement = clock_now();
    read_signals(s);
    int64_t still = clock_now() - s->last_movement;
    answer.still_ms = still < UINT32_MAX ? (uint32_t)still : UINT32_MAX;
    channel_send(s->task.node, &stack_report_message, &answer);
}

static void obey_srun(struct supervisor *s)
{
    const struct shared_data *data = s->task.node->shared.data;

    if (data->watch.terminate && !s->terminated) {
        s->terminated = true;
        report(s, ENDED_TERMINATED, 0);
        tree_signal(s->program, SIGCONT);
        tree_signal(s->program, SIGTERM);
    }
    if (data->watch.request.round != s->answered_round && !s->reported)
        answer_request(s, data->watch.request);
}

/* Returns the program's wait status. */
static int follow(struct supervisor *s)
{
    enum { SIGNALS = RELAYS, LINK };
    int status = 0;

    for (;;) {
        struct pollfd fds[] = {
            relay_poll(&s->relays[RELAY_OUT]), relay_poll(&s->relays[RELAY_ERR]),
            [SIGNALS] = {s->signals, POLLIN, 0}, [LINK] = {channel_fd(s->task.node), POLLIN, 0}};
        poll(fds, COUNT_OF(fds), TICK_MS);
        for (int stream = 0; stream < RELAYS; stream++)
            if (fds[stream].revents)
                copy_output(s, stream);
        if (fds[SIGNALS].revents)
            read_signals(s);
        if (waitpid(s->program, &status, WNOHANG) != 0)
            return status;
        if (fds[LINK].revents)
            channel_receive(s->task.node);
        obey_srun(s);
        if (!s->reported && sampler_is_stuck(&s->sampler, &s->cause, clock_now()))
            report(s, ENDED_STUCK, 1);
    }
}

/* Copies what is there. Waiting for the end of the stream would wait for the program's orphans. */
static void drain(struct supervisor *s, int stream)
{
    struct relay *relay = &s->relays[stream];

    for (int reads = 0; relay->len || (relay->source >= 0 && reads < DRAIN_READS);) {
        struct pollfd ready = relay_poll(relay);
        /* As the program would have, we wait for a reader that is slow. Slurm's kill ends that. */
        if (relay->len)
            poll(&ready, 1, TICK_MS);
        bool was_empty = !relay->len;
        reads += was_empty;
        if (!copy_output(s, stream) && was_empty)
            return;
    }
}

/* Orphans write on for as long as Slurm lets them, and must not meet a closed pipe. */
static void serve_orphans(struct supervisor *s)
{
    struct relay *out = &s->relays[RELAY_OUT];
    struct relay *err = &s->relays[RELAY_ERR];

    if ((out->source < 0 && err->source < 0) || fork() != 0)
        return;
    close(s->task.node->link.fd);
    while (out->source >= 0 || err->source >= 0 || out->len || err->len) {
        struct pollfd fds[] = {relay_poll(out), relay_poll(err)};
        poll(fds, COUNT_OF(fds), -1);
        relay_work(out);
        relay_work(err);
    }
    _exit(EXIT_SUCCESS);
}

static _Noreturn void end_like(int status)
{
    sigset_t only;

    if (WIFSIGNALED(status)) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        prctl(PR_SET_DUMPABLE, 0);
        signal(WTERMSIG(status), SIG_DFL);
        sigemptyset(&only);
        sigaddset(&only, WTERMSIG(status));
        sigprocmask(SIG_UNBLOCK, &only, NULL);
        kill(getpid(), WTERMSIG(status));
    }
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

static _Noreturn void supervise(struct supervisor *s)
{
    prctl(PR_SET_NAME, "idr-torch-watch");
    relays_detach(s->relays);
    close_others(s);
    channel_open(s->task.node);
    s->cause.is_agent = s->task.program == PROGRAM_LAUNCHER;
    s->sampler = (struct sampler){.program = s->program, .rank = s->task.rank, .env = s->task.env};
    s->last_movement = clock_now();

    int status = follow(s);
    s->program = 0;
    drain(s, RELAY_OUT);
    drain(s, RELAY_ERR);
    if (status)
        poll(NULL, 0, SIGNAL_RACE_MS);
    read_signals(s);
    report(s, WIFSIGNALED(status) ? ENDED_SIGNAL : ENDED_EXIT,
           WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    if (status && channel_fd(s->task.node) >= 0)
        io_await_delivery(s->task.node->link.fd, clock_now() + DELIVERY_MS);
    serve_orphans(s);
    end_like(status);
}

bool supervisor_start(const struct supervision *task)
{
    static struct supervisor s;
    pid_t parent = getpid();
    sigset_t all;
    sigset_t before;

    s.task = *task;
    s.slurmstepd = getppid();
    s.memory_kills = memory_count_kills();
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    s.signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    relays_open(s.relays, task->program != PROGRAM_OTHER);
    s.program = s.signals < 0 ? -1 : fork();
    if (s.program > 0)
        supervise(&s);
    if (s.program == 0) {
        /* Slurm's kill may reach only the supervisor. Yama lets our stack readers in by name. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, parent);
        if (getppid() != parent)
            _exit(EXIT_FAILURE);
        relays_attach(s.relays);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return s.program == 0;
}
