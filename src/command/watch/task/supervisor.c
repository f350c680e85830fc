/*
 * slurmstepd waits for the process that it forked, so that one stays, as the user. It copies the
 * program's output, passes signals on, notes how the program ended, and then ends in the same way.
 * A helper beside the task would not do: Slurm kills it, with the last lines, when the task exits.
 */
#include "watch/task/supervisor.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"
#include "watch/attempt.h"
#include "watch/task/abort.h"
#include "watch/task/looking.h"
#include "watch/task/progress.h"
#include "watch/task/relay.h"
#include "watch/task/signals.h"
#include "watch/verdict/stops.h"

#define TICK_MS 1000
/* Slurm signals a step's processes one by one, and ours may come after the program's. */
#define SIGNAL_RACE_MS 100
#define DRAIN_READS 32
/* Of what a file has gained in one tick, this much is searched for the text of progress=. */
#define SEARCH_BYTES (16 * KIB * KIB)
/* Step numbers are read from this much at each end of a tick's output. */
#define COUNTED_BYTES (16 * KIB)
#define LAST_STEPS_BYTES (4 * KIB)
/* A launcher's workers share its output, and there is usually one for each GPU. */
#define USUAL_WORKERS 8U
/* How often we look while a process is expected to end. */
#define DELIVERY_MS 50
/* The kernel stamps a terminal's writes no more exactly than this. */
#define TERMINAL_STAMP_SECONDS 8

struct supervisor {
    struct node_part node;
    struct signal_route route;
    struct slot *slot;
    pid_t program;
    int signals;
    int memory_counter;
    struct relay relays[STREAMS];
    struct progress progress[STREAMS];
    struct counters counters;
    size_t counted_bytes[STREAMS]; /* in this tick */
    struct task_exit *for_root;
    struct abort_watch abort;
    /* When Slurm last sent SIGCONT, and when any other signal. */
    int64_t continued_at;
    int64_t signalled_at;
    struct reading gpus;
    int64_t first_look_due; /* 0 once it is past */
};

static void read_signals(struct supervisor *s)
{
    struct signalfd_siginfo signal;

    while (read(s->signals, &signal, sizeof signal) == sizeof signal) {
        if (signal.ssi_signo == SIGWINCH)
            relay_copy_window_size(&s->relays[STREAM_ERR]);
        if ((pid_t)signal.ssi_pid == s->route.slurmstepd && signal.ssi_signo == SIGCONT)
            s->continued_at = clock_now();
        else if ((pid_t)signal.ssi_pid == s->route.slurmstepd)
            s->signalled_at = clock_now();
        signals_handle(&s->route, s->program, &signal);
    }
}

/* srun knows Slurm's warning by its SIGCONT, which may come after the program has ended of it. */
static void await_late_sigcont(struct supervisor *s)
{
    struct pollfd ready = {s->signals, POLLIN, 0};

    while (s->continued_at + LATE_SIGCONT_MS < s->signalled_at &&
           clock_now() < s->signalled_at + LATE_SIGCONT_MS) {
        poll(&ready, 1, SIGNAL_RACE_MS);
        read_signals(s);
    }
}

static uint32_t count_writers(const struct supervisor *s, int stream)
{
    uint32_t writers = s->node.brief.program_kind == PROGRAM_LAUNCHER ? USUAL_WORKERS : 1;

    if (board_shares_file(&s->node, s->node.brief.local_rank, stream))
        writers *= s->node.shared.tasks;
    return writers;
}

static void count_steps(struct supervisor *s, int stream, const char *bytes, size_t len)
{
    counters_read(&s->counters, stream, bytes, len, clock_now());
    s->slot->training = s->counters.lines;
}

/* Of heavy output, we read the step numbers at the beginning and at the end of each tick. */
static void count_last_steps(struct supervisor *s)
{
    for (int stream = 0; stream < STREAMS; stream++) {
        struct buf copy = {0};
        if (s->counted_bytes[stream] > COUNTED_BYTES) {
            size_t skipped = s->counted_bytes[stream] - COUNTED_BYTES;
            tail_read(&s->slot->tails[stream], &copy);
            size_t len = skipped < COUNTED_BYTES ? skipped : COUNTED_BYTES;
            if (skipped > len)
                counters_skip(&s->counters, stream);
            if (len <= copy.len)
                count_steps(s, stream, copy.data + copy.len - len, len);
        }
        s->counted_bytes[stream] = 0;
        buf_free(&copy);
    }
}

static void keep_output(struct supervisor *s, int stream, size_t len)
{
    const char *text = s->node.brief.handoff.settings.progress;
    const char *bytes = s->relays[stream].bytes;

    tail_add(&s->slot->tails[stream], bytes, len, clock_now());
    s->slot->outputs++;
    size_t room = COUNTED_BYTES - s->counted_bytes[stream];
    if (s->counted_bytes[stream] < COUNTED_BYTES)
        count_steps(s, stream, bytes, len < room ? len : room);
    s->counted_bytes[stream] += len;
    if (stream == STREAM_ERR)
        abort_take_output(&s->abort, bytes, len);
    if (*text && progress_find(&s->progress[stream], text, bytes, len, count_writers(s, stream),
                               clock_now()))
        s->slot->matches++;
    progress_merge(&s->slot->progress, &s->progress[stream].lines);
}

static size_t copy_output(struct supervisor *s, int stream)
{
    size_t len = relay_work(&s->relays[stream]);

    if (len)
        keep_output(s, stream, len);
    return len;
}

/* Reads the last `limit` bytes of what each file has gained, and more for progress=. */
static void read_files(struct supervisor *s, size_t limit)
{
    off_t end;

    if (s->node.brief.handoff.settings.progress[0])
        limit = SEARCH_BYTES;
    for (int stream = 0; stream < STREAMS; stream++) {
        off_t read_until = s->relays[stream].offset;
        if (!relay_file_has_grown(&s->relays[stream], limit, &end))
            continue;
        if (s->relays[stream].offset != read_until)
            counters_skip(&s->counters, stream);
        s->slot->outputs++;
        for (size_t len; (len = relay_read_file(&s->relays[stream], end));)
            keep_output(s, stream, len);
    }
}

/* What goes to the controlling terminal does not pass us, and somebody may be typing there. */
static bool terminal_is_in_use(const struct supervisor *s)
{
    struct stat terminal;

    if (tcgetpgrp(STDOUT_FILENO) < 0)
        return false;
    return s->node.brief.program_kind == PROGRAM_OTHER ||
           (fstat(STDOUT_FILENO, &terminal) == 0 &&
            time(NULL) <= terminal.st_mtime + TERMINAL_STAMP_SECONDS);
}

/*
 * A device cgroup shows a GPU only to the task that it is bound to. Returns whether to call again.
 */
static bool read_own_gpus(struct supervisor *s)
{
    const struct node_brief *brief = &s->node.brief;
    bool is_bound = brief->local_rank != 0 && brief->own_gpus.count < brief->step_gpus.count;

    if (!is_bound || s->slot->has_health || !board_head(&s->node)->wants_health)
        return false;
    reading_start(&s->gpus,
                  &(struct reading_plan){.gpus = &brief->own_gpus,
                                         .bound_gpus = brief->own_gpus.count,
                                         .env = environ},
                  clock_now());
    if (reading_work(&s->gpus, clock_now()))
        return true;
    s->slot->health = s->gpus.health;
    s->slot->health.is_partial = 1;
    s->slot->has_health = true;
    board_wake_watcher(&s->node);
    return false;
}

static void tick(struct supervisor *s)
{
    read_files(s, TAIL_BYTES);
    count_last_steps(s);
    memory_update(&s->slot->memory, s->memory_counter, s->program);
    /* Only a kill that we have outlived by a tick shows that such kills spare the step. */
    s->for_root->saw_memory_kill =
        s->slot->memory.last && clock_now() - s->slot->memory.last > TICK_MS;
    if (s->relays[STREAM_OUT].len || s->relays[STREAM_ERR].len)
        s->slot->blocks++;
    if (terminal_is_in_use(s))
        s->slot->outputs++;
    abort_forget_old_note(&s->abort);
    signals_deliver_early(&s->route, s->program);
    if (s->first_look_due && clock_now() >= s->first_look_due) {
        s->first_look_due = 0;
        looking_start_gpus(&s->node);
    }
    read_own_gpus(s);
}

/* Returns the program's wait status. */
static int follow(struct supervisor *s)
{
    enum { SIGNALS = STREAMS };
    uint32_t period = s->node.shared.data->answer.activity_ms;
    int tick_ms = period && period < TICK_MS ? (int)period : TICK_MS;
    int64_t next_tick = clock_now() + tick_ms;
    int64_t next_delivery = 0;
    struct rusage usage = {0};
    int status = 0;

    for (;;) {
        struct pollfd fds[] = {
            relay_poll(&s->relays[STREAM_OUT]),
            relay_poll(&s->relays[STREAM_ERR]), [SIGNALS] = {s->signals, POLLIN, 0}};
        poll(fds, COUNT_OF(fds), s->route.delivery.count ? DELIVERY_MS : tick_ms);
        if (s->route.delivery.count && clock_now() >= next_delivery) {
            delivery_work(&s->route.delivery);
            next_delivery = clock_now() + DELIVERY_MS;
        }
        for (int stream = 0; stream < STREAMS; stream++)
            if (fds[stream].revents)
                copy_output(s, stream);
        if (fds[SIGNALS].revents) {
            read_signals(s);
            if (wait4(s->program, &status, WNOHANG, &usage) != 0) {
                s->slot->peak_mb = (uint32_t)((size_t)usage.ru_maxrss / KIB);
                return status;
            }
        }
        if (clock_now() >= next_tick) {
            tick(s);
            next_tick = clock_now() + tick_ms;
        }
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
    struct relay *out = &s->relays[STREAM_OUT];
    struct relay *err = &s->relays[STREAM_ERR];

    if ((out->source < 0 && err->source < 0) || fork() != 0)
        return;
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

static void fill_slot(const struct supervisor *s)
{
    struct slot *slot = s->slot;

    slot->supervisor = getpid();
    slot->rank = s->node.brief.rank;
    slot->is_launcher = s->node.brief.program_kind == PROGRAM_LAUNCHER;
    for (int stream = 0; stream < STREAMS; stream++)
        slot->files[stream] = s->relays[stream].file_id;
    slot->program = s->program;
}

static _Noreturn void supervise(struct supervisor *s)
{
    const struct node_part *node = &s->node;
    int status = follow(s);
    s->program = 0;
    delivery_finish(&s->route.delivery);
    s->for_root->program_status = (uint32_t)status;
    /* A SIGKILL may be Slurm's, which is about to reach us too. */
    if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
        s->for_root->stage = TASK_PROGRAM_ENDED;
    memory_update(&s->slot->memory, s->memory_counter, 0);
    drain(s, STREAM_OUT);
    drain(s, STREAM_ERR);
    /* All that we read is searched for errors, which should not delay an exit with 0. */
    read_files(s, status ? TAIL_BYTES : LAST_STEPS_BYTES);
    count_last_steps(s);
    if (status)
        poll(NULL, 0, SIGNAL_RACE_MS);
    read_signals(s);
    s->for_root->stage = TASK_PROGRAM_ENDED;
    s->slot->status = status;
    s->slot->has_ended = true;
    board_await_watcher(node, s->slot);
    await_late_sigcont(s);
    while (read_own_gpus(s))
        poll(NULL, 0, READING_POLL_MS);
    s->slot->is_done = true;
    if (!board_has_work(node))
        board_await_end(node);
    serve_orphans(s);
    s->for_root->stage = TASK_SUPERVISOR_ENDS;
    end_like(status);
}

/* In a run, the warnings that came during the start-up are still pending. */
static void take_early_signals(struct supervisor *s)
{
    struct signalfd_siginfo signal;

    while (read(s->signals, &signal, sizeof signal) == sizeof signal) {
        if (signal.ssi_signo == SIGUSR1 || signal.ssi_signo == SIGUSR2)
            signals_keep_early(&s->route, (int)signal.ssi_signo);
        else
            signals_handle(&s->route, s->program, &signal);
    }
    /* The program's own end may have been among them. */
    kill(getpid(), SIGCHLD);
}

/* Each file of srun's -o and -e gets one line where a later attempt begins. */
static void mark_log(const struct node_brief *brief, enum log_writer writer, int fd)
{
    struct buf mark = {0};

    if (writer == WRITER_NOBODY || (writer == WRITER_EACH_NODE && brief->local_rank != 0) ||
        (writer == WRITER_FIRST_RANK && brief->rank != 0) || !log_is_on(LOG_NOTICE))
        return;
    attempt_write_mark(&mark, brief->job_id, brief->step_id, &brief->handoff, time(NULL));
    dprintf(fd, MESSAGE_PREFIX "%s\n", buf_text(&mark));
    buf_free(&mark);
}

int supervisor_main(struct channel *plugin)
{
    static struct supervisor s;
    const struct node_brief *brief = &s.node.brief;
    sigset_t all;

    prctl(PR_SET_NAME, SUPERVISOR_NAME);
    sigfillset(&all);
    s.signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    if (s.signals < 0 || !board_open(&s.node, plugin)) {
        log_line(LOG_ERROR, "a task's supervisor cannot start (%s); raise 'ulimit -n'",
                 strerror(errno));
        return EXIT_FAILURE;
    }
    s.program = brief->program;
    s.first_look_due = clock_now() + looking_first_ms();
    s.route = (struct signal_route){.node = &s.node,
                                    .local_rank = brief->local_rank,
                                    .proctrack = brief->proctrack,
                                    .slurmstepd = getppid()};
    s.slot = board_slot(&s.node, brief->local_rank);
    s.for_root = &s.node.shared.for_root[brief->local_rank];
    s.abort = (struct abort_watch){.node = &s.node, .has_pmix = getenv("PMIX_RANK")};
    s.memory_counter = memory_open_counter_of(s.program);
    s.slot->memory.count = memory_read_counter(s.memory_counter);
    mark_log(brief, brief->handoff.output_marks, STDOUT_FILENO);
    mark_log(brief, brief->handoff.error_marks, STDERR_FILENO);
    relays_open(s.relays, brief->program_kind != PROGRAM_OTHER);
    fill_slot(&s);
    take_early_signals(&s);
    relays_hand_over(s.relays, plugin);
    channel_close(plugin);
    supervise(&s);
}
